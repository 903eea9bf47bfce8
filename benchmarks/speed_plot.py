"""Draws the times of speed.py as SVG: a panel for each workload, with a bar for each program."""

from html import escape

WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR, LINE = 720, 16, 100, 440, 22
FARO_COLOUR, PEER_COLOUR = "#d9590b", "#8c959f"


def panel(title: str, seconds: dict[str, float], top: int) -> list[str]:
    shapes = [f'<text x="{MARGIN}" y="{top}" font-weight="bold">{escape(title)}</text>']
    for place, name in enumerate(sorted(seconds, key=lambda name: seconds[name]), 1):
        y, length = top + place * LINE, LONGEST_BAR * seconds[name] / max(seconds.values())
        label, colour = f"{seconds[name]:.2f} s", FARO_COLOUR
        if name != "Faro":
            label += f", {seconds[name] / seconds['Faro']:.1f}× Faro's"
            colour = PEER_COLOUR
        shapes += [
            f'<text x="{BARS_LEFT - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{BARS_LEFT}" y="{y - 13}" width="{length:.1f}" height="16" '
            f'fill="{colour}"/>',
            f'<text x="{BARS_LEFT + length + 6:.1f}" y="{y}">{label}</text>',
        ]
    return shapes


def plot(panels: dict[str, dict[str, float]]) -> str:
    shapes, top = [], MARGIN + 12
    for title, seconds in panels.items():
        shapes += panel(title, seconds, top)
        top += (len(seconds) + 2) * LINE - 8
    note = "Wall time on two cores; shorter is better. Each panel has its own scale."
    height = top + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">',
        "<title>Wall time of Faro and its peers</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        *shapes,
        f'<text x="{MARGIN}" y="{top}" fill="#59636e">{note}</text>',
        "</svg>\n",
    ]
    return "\n".join(lines)
