"""Describes a matplotlib figure as data: its kind of chart, its labels and its points."""

import re

import matplotlib.collections
import matplotlib.container
import matplotlib.dates
import matplotlib.patches

UNIT = re.compile(r"\s\((.*?)\)|\[(.*?)\]")


def describe(figure):
    charts = [of_axes(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) < 2:
        return charts[0] if charts else None
    return {"type": "superchart", "title": figure.get_suptitle() or None, "elements": charts}


def of_axes(axes):
    chart = pie(axes) or bars(axes) or boxes(axes) or points(axes) or {"type": "unknown", "elements": []}
    return {"title": axes.get_title() or None, **chart}


def name_of(artist, otherwise):
    """matplotlib begins the names that it makes up with an underscore."""
    label = artist.get_label()
    return label if label and not label.startswith("_") else otherwise


def labels(across, up):
    fields = {}
    for name, axis in (("x", across), ("y", up)):
        unit = UNIT.search(axis.get_label_text())
        fields[f"{name}_label"] = axis.get_label_text() or None
        fields[f"{name}_unit"] = unit and (unit[1] or unit[2])
    return fields


def label_at(axis, place):
    ticks = list(zip(axis.get_ticklocs(), axis.get_ticklabels()))
    return min(ticks, key=lambda tick: abs(tick[0] - place))[1].get_text() if ticks else str(place)


def pie(axes):
    elements = [
        {"label": wedge.get_label(), "angle": abs(wedge.theta2 - wedge.theta1), "radius": wedge.r}
        for wedge in axes.patches
        if isinstance(wedge, matplotlib.patches.Wedge)
    ]
    return elements and {"type": "pie", "elements": elements}


def bars(axes):
    groups = [group for group in axes.containers if isinstance(group, matplotlib.container.BarContainer)]
    if not groups:
        return None
    lying = groups[0].orientation == "horizontal"
    along, across = (axes.yaxis, axes.xaxis) if lying else (axes.xaxis, axes.yaxis)
    elements = [
        {
            "label": label_at(along, bar.get_center()[int(lying)]),
            "group": name_of(group, f"Group {number}"),
            "value": bar.get_width() if lying else bar.get_height(),
        }
        for number, group in enumerate(groups)
        for bar in group
    ]
    return {"type": "bar", **labels(along, across), "elements": elements}


def boxes(axes):
    """A box plot keeps no record of its parts, so they are told by their shapes."""
    if any(name_of(line, None) for line in axes.lines):
        return None
    for lying in (False, True):
        turn = (lambda shape: shape[:, ::-1]) if lying else (lambda shape: shape)
        lines = [(turn(line.get_xydata()), line.get_linestyle() == "None") for line in axes.lines]
        strokes = [shape for shape, is_dots in lines if not is_dots]
        filled = [turn(patch.get_path().vertices) for patch in axes.patches]
        along, across = (axes.yaxis, axes.xaxis) if lying else (axes.xaxis, axes.yaxis)
        outlines = [shape for shape in strokes + filled if len(shape) >= 5 and len(set(shape[:, 0])) == 2]
        elements = [box(outline, strokes, [shape for shape, is_dots in lines if is_dots], along) for outline in outlines]
        if elements and all(elements):
            return {"type": "box_and_whisker", **labels(along, across), "elements": elements}
    return None


def box(outline, strokes, dots, axis):
    left, right = outline[:, 0].min(), outline[:, 0].max()

    def within(shapes):
        return [shape for shape in shapes if len(shape) and left <= shape[:, 0].min() and shape[:, 0].max() <= right]

    pairs = [shape for shape in within(strokes) if len(shape) == 2]
    whiskers = [end for shape in pairs if shape[0, 0] == shape[1, 0] for end in shape[:, 1]]
    medians = [shape[0, 1] for shape in pairs if shape[:, 0].min() == left and shape[:, 0].max() == right]
    if not whiskers or not medians:
        return None
    return {
        "label": label_at(axis, (left + right) / 2),
        "min": min(whiskers),
        "first_quartile": outline[:, 1].min(),
        "median": medians[0],
        "third_quartile": outline[:, 1].max(),
        "max": max(whiskers),
        "outliers": [value for shape in within(dots) for value in shape[:, 1]],
    }


def scale_of(axis):
    kind = type(axis.get_converter()).__name__
    return "datetime" if "Date" in kind else "categorical" if "Category" in kind else axis.get_scale()


def reader_of(axis):
    """Gives the function that turns a place on the axis into what was plotted there."""
    scale = scale_of(axis)
    if scale == "datetime":
        return lambda place: matplotlib.dates.num2date(place).isoformat()
    if scale == "categorical":
        return axis.get_major_formatter()
    return float


def points(axes):
    clouds = [cloud for cloud in axes.collections if isinstance(cloud, matplotlib.collections.PathCollection)]
    series = [(cloud, cloud.get_offsets()) for cloud in clouds] or [(line, line.get_xydata()) for line in axes.lines]
    if not series:
        return None
    chart = {"type": "scatter" if clouds else "line", **labels(axes.xaxis, axes.yaxis)}
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        chart[f"{name}_scale"] = scale_of(axis)
        chart[f"{name}_ticks"] = list(map(reader_of(axis), axis.get_ticklocs()))
        chart[f"{name}_tick_labels"] = [label.get_text() for label in axis.get_ticklabels()]
    across, up = reader_of(axes.xaxis), reader_of(axes.yaxis)
    chart["elements"] = [
        {
            "label": name_of(artist, f"{'Dataset' if clouds else 'Line'} {number}"),
            "points": [[across(x), up(y)] for x, y in places],
        }
        for number, (artist, places) in enumerate(series)
    ]
    return chart
