from corpus.charts import BOTTOM, TOP, line_chart


def test_a_line_that_goes_below_zero_is_drawn_below_the_axis():
    chart = line_chart("", "", {"gain": [(0, 0), (1, -2), (2, 2)]})
    assert [text for _, text in chart["y_ticks"]] == ["-2", "-1", "0", "1", "2"]
    assert [y for _, y in chart["lines"][0]["points"]] == [chart["zero"], BOTTOM, TOP]


def test_the_axis_always_includes_zero():
    assert line_chart("", "", {"gain": [(1, 7), (2, 9)]})["zero"] == BOTTOM
    assert line_chart("", "", {"loss": [(1, -7), (2, -9)]})["zero"] == TOP
    assert line_chart("", "", {"flat": [(1, 0)]})["zero"] == BOTTOM
