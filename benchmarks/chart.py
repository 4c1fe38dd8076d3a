"""Draw the figures of `compare.py --json FILE` as an SVG: `chart.py FILE CHART.svg`."""

import json
import sys
from html import escape
from pathlib import Path

RUNTIMES = {
    "pytfjs": ("pytfjs", "#e8590c"),
    "openvino": ("OpenVINO", "#4c6ef5"),
    "onnxruntime": ("ONNX Runtime", "#15aabf"),
    "tfjs-node": ("tfjs-node", "#adb5bd"),
}
COLUMNS, PANEL_WIDTH, BAR_WIDTH, ROW, MARGIN, HEADER = 3, 270, 180, 17, 20, 78


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="12" rx="2" fill="{colour}"/>'


def settings(runtime: str, results: dict[str, dict]) -> list[dict]:
    return [result for name, result in results.items() if name.removesuffix("-onednn") == runtime]


def panel(x: int, y: int, name: str, results: dict[str, dict]) -> list[str]:
    """One model's bars, each runtime at its best, on a scale of their own from zero."""
    times = {
        runtime: min(latencies)
        for runtime in RUNTIMES
        if (latencies := [r["latency_ms"] for r in settings(runtime, results) if "error" not in r])
    }
    parts = [text(x, y, name, 'font-weight="600"')]
    for row, (runtime, ms) in enumerate(times.items()):
        top, width = y + 8 + ROW * row, BAR_WIDTH * ms / max(times.values())
        parts += [bar(x, top, width, RUNTIMES[runtime][1])]
        parts += [text(x + width + 5, top + 10, f"{ms:.{2 if ms < 10 else 1}f} ms")]
    return parts


def draw(report: dict) -> str:
    models, panel_height = report["models"], ROW * len(RUNTIMES) + 38
    width = COLUMNS * PANEL_WIDTH + MARGIN
    height = HEADER + panel_height * -(-len(models) // COLUMNS) - 10
    setting = f"batch {report['batch']}, float32, {report['cores']} cores of {report['processor']}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="system-ui, sans-serif" font-size="12" fill="#212529">',
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        text(MARGIN, 24, f"Latency, shorter is better ({setting})", 'font-size="14"'),
    ]
    for position, (title, colour) in enumerate(RUNTIMES.values()):
        x = MARGIN + 125 * position
        parts += [bar(x, 37, 12, colour), text(x + 17, 47, title)]
    for position, (name, results) in enumerate(models.items()):
        row, column = divmod(position, COLUMNS)
        parts += panel(MARGIN + column * PANEL_WIDTH, HEADER + row * panel_height, name, results)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    figures, target = map(Path, sys.argv[1:])
    target.write_text(draw(json.loads(figures.read_text())), encoding="utf-8")
