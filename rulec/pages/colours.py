"""Colours that stay apart for colour-blind readers: Okabe and Ito's, and three more."""

INK, GREY, RULE, PAPER = "#1c2430", "#5d6878", "#d5dae1", "#f4f6f8"
BLUE, RED = "#0072b2", "#d55e00"
SERIES = (
    BLUE,
    RED,
    "#009e73",
    "#cc79a7",
    "#e6a000",
    "#56b4e9",
    "#7a5195",
    "#8c6d31",
    "#b8b000",
    GREY,
)


def tint(colour: str, strength: float) -> str:
    """Mixed with white. Dark text can be read on a strength of up to a half."""
    return "#" + bytes(round(255 - (255 - c) * strength) for c in bytes.fromhex(colour[1:])).hex()
