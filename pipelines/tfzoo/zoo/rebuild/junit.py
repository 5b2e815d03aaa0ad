"""Renders a rebuild as JUnit XML: one test case for each job."""

import re
from xml.etree import ElementTree

from tfzoo.zoo.rebuild.records import Index

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(index: Index) -> str:
    jobs = index.cells
    counts = {
        "tests": str(len(jobs)),
        "failures": str(sum(not job.ok for job in jobs)),
        "errors": "0",
        "time": f"{sum(job.seconds for job in jobs):.3f}",
    }
    root = ElementTree.Element("testsuites", {"name": "tfzoo", **counts})
    attributes = {"name": "tfzoo rebuild", "timestamp": index.created, **counts}
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for job in jobs:
        names = {"classname": job.model, "name": job.target, "time": str(job.seconds)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if job.error:
            message = job.error.partition("\n")[0]
            ElementTree.SubElement(case, "failure", message=message).text = job.error
        if job.flags:
            details = "\n".join(flag.detail for flag in job.flags)
            ElementTree.SubElement(case, "system-out").text = details
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("?", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
