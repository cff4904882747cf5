"""What every chart function returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
import plotly.graph_objects as go

from explainers.utils import i18n


@dataclass(frozen=True)
class Chart:
    """A figure, the text that lets it stand alone, and its numbers. No text is escaped yet.

    Attributes:
        title: The finding.
        caption: The unit, the rows, and whether the numbers are exact or estimated.
        build_data: Builds `data`. The table must name every feature and row that the figure
            names outside its hover text, because ID masking inspects the table, not the figure.
        undrawn_features: The features that `data` lists but the figure leaves out.
        language: The language of the figure, in which `data` is built too.
    """

    figure: go.Figure
    title: str
    caption: str
    build_data: Callable[[], pd.DataFrame]
    undrawn_features: frozenset[str] = frozenset()
    language: str = field(default_factory=i18n.get_locale)

    @cached_property
    def data(self) -> pd.DataFrame:
        """The chart's numbers, without jitter or axis positions. A redraw does not build them."""
        with i18n.use_locale(self.language):
            return self.build_data()
