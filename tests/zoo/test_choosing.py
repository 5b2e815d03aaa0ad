"""A sweep's table and a rebuild's report set a model's results side by side."""

import re
from dataclasses import replace

from tests.zoo.test_rebuild import entry, rebuild
from tfzoo.records.accuracy import Accuracy, Figure
from tfzoo.zoo.sweep import table


def results(root):
    """Returns a float32 result with no data, and a smaller and faster one that was scored."""
    shapes = {"length:0": [1], "x:0": [1, 224, 224, 3]}
    whole = entry(root, ms=8, size=4000, input_shapes=shapes)
    whole.manifest.converted.verify["error"] = 3e-6
    small = replace(entry(root, ms=2, size=1000, input_shapes=shapes), target="ir-<int8>")
    small.manifest.accuracy = Accuracy(
        summary="",
        metric="top-1",
        samples=50,
        result=0.96,
        labelled=False,
        lower_is_better=False,
        emulated=False,
        figures=[Figure("top-1", 0.96)],
    )
    return [whole, small]


def test_the_table_has_size_latency_with_its_shape_and_agreement(tmp_path, capsys):
    table.show(results(tmp_path))
    rows = [re.split(" {2,}", line)[4:7] for line in capsys.readouterr().out.splitlines()[1:3]]
    assert rows == [
        ["within 3.0e-06 of the source", "8.00 ms at 1x224x224x3 and 1 more", "4.0 kB"],
        ["top-1 0.96 against the source", "2.00 ms at 1x224x224x3 and 1 more", "1.0 kB"],
    ]


def test_the_report_draws_each_figure_against_its_like(tmp_path):
    rebuild(tmp_path, *results(tmp_path), entry(tmp_path, model="alone"))
    page = (tmp_path / "report.html").read_text()
    plot = page.partition('class="bars"')[2].partition("</table>")[0]
    assert list(map(float, re.findall(r'<rect width="(.*?)%"', plot))) == [100] * 3 + [25, 25, 100]
    assert "ir-&lt;int8&gt;" in plot
    assert "alone" not in plot
