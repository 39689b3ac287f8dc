"""Each ratio as a bar on a logarithmic scale, with a tick at its target."""

import math
from html import escape

LABELS, PER_DOUBLING, ROW, LOWEST, HIGHEST = 560, 48, 22, -2, 6


def _x(ratio):
    return round(LABELS + (min(max(math.log2(ratio), LOWEST), HIGHEST) - LOWEST) * PER_DOUBLING)


def chart(measures):
    measures = [each for each in measures if each.target is not None]
    width, height = _x(2**HIGHEST) + 60, (len(measures) + 2) * ROW
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for ratio in (2.0**power for power in range(LOWEST, HIGHEST + 1)):
        parts.append(f'<path d="M{_x(ratio)} {ROW}V{height}" stroke="{"#555" if ratio == 1 else "#e3e3e3"}"/>')
        parts.append(f'<text x="{_x(ratio)}" y="15" text-anchor="middle">{ratio:g}×</text>')
    for row, each in enumerate(measures, 1):
        y, (left, right) = row * ROW + 6, sorted((_x(1), _x(each.ratio)))
        parts.append(f'<text x="{LABELS - 8}" y="{y + 11}" text-anchor="end">{escape(each.name[:90])}</text>')
        colour = "#17618f" if each.met else "#b3261e"
        parts.append(f'<rect x="{left}" y="{y}" width="{max(right - left, 1)}" height="14" fill="{colour}"/>')
        parts.append(f'<path d="M{_x(each.target)} {y - 2}v18" stroke="#e09400" stroke-width="3"/>')
        parts.append(f'<text x="{max(right, _x(each.target)) + 6}" y="{y + 11}">{each.ratio:.3g}×</text>')
    frame = f'width="{width}" height="{height}" font-family="sans-serif" font-size="11"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>\n' + "\n".join(parts) + "\n</svg>\n"
