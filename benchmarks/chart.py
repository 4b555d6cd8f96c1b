"""A bar chart as SVG."""

from html import escape

WIDTH, LABELS, BARS, ROW, TOP = 720, 160, 470, 30, 46
OURS, OTHERS, INK = "#d9480f", "#868e96", "#212529"


def bar_chart(title, values):
    """A bar for each name and value, with the first one picked out."""
    height, scale = TOP + ROW * len(values) + 10, BARS / max(values.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'role="img" font-family="sans-serif" font-size="14" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="white"/>',
        f'<text x="16" y="28" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, value) in enumerate(values.items()):
        y, length = TOP + ROW * row, value * scale
        parts += [
            f'<text x="{LABELS - 10}" y="{y + 16}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{length:.1f}" height="22" '
            f'fill="{OTHERS if row else OURS}"/>',
            f'<text x="{LABELS + length + 8:.1f}" y="{y + 16}">{value:,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
