"""Renders a rebuild as JUnit XML: one test case for each cell."""

import re
from xml.etree import ElementTree

from tfzoo.zoo.rebuild.records import Index

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(index: Index) -> str:
    cells = index.cells
    counts = {
        "tests": str(len(cells)),
        "failures": str(sum(not cell.ok for cell in cells)),
        "errors": "0",
        "time": f"{sum(cell.seconds for cell in cells):.3f}",
    }
    root = ElementTree.Element("testsuites", {"name": "tfzoo", **counts})
    attributes = {"name": "tfzoo rebuild", "timestamp": index.created, **counts}
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for cell in cells:
        names = {"classname": cell.model, "name": cell.target, "time": str(cell.seconds)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if cell.error:
            message = cell.error.partition("\n")[0]
            ElementTree.SubElement(case, "failure", message=message).text = cell.error
        if cell.flags:
            details = "\n".join(flag.detail for flag in cell.flags)
            ElementTree.SubElement(case, "system-out").text = details
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("?", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
