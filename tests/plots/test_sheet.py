"""Text, scales and the drawing itself."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from parafit.server.plots.lettering import printable
from parafit.server.plots.scales import Scale
from parafit.server.plots.sheet import render
from tests.plots.awkward import LABELS
from tests.plots.studio import blobs, texts, wave

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def test_labels_stay_text(studio, caplog):
    plot = studio.plot(studio.fit(blobs(2, LABELS)))
    shown = texts(plot)
    assert {"$x$", "<b>", "_a", "猫", "a\\x01b", "]]>--&"} <= set(shown)
    assert any(text.startswith("very") and "…" in text and text.endswith("long") for text in shown)
    assert render(plot, "png").startswith(b"\x89PNG")
    assert not caplog.records


def test_a_character_without_a_glyph_is_spelt_out():
    assert printable("a猫\n\ud800", frozenset(map(ord, "a "))) == "a\\u732b \\ud800"


@settings(max_examples=300)
@given(FINITE, FINITE, st.sampled_from([30, np.inf]))
def test_any_values_land_inside_a_drawable_axis(a, b, log_from):
    for values in ([a, b], [a, np.nextafter(a, 0)]):
        scale = Scale.of("x", values, log_from=log_from)
        low, high = scale.limits
        assert 1e-9 * max(-low, high) < high - low < 1e6
        assert (low <= scale(values)).all()
        assert (scale(values) <= high).all()


def test_an_axis_names_its_offset_and_unit():
    scale = Scale.of("x", [1e6 + 2e-5, 1e6 + 9e-5])
    assert scale.unit == "− 1,000,000 (×10⁻⁶)"
    np.testing.assert_allclose(scale([1e6 + 5e-5]), [50], rtol=1e-5)


def test_threads_draw_the_same_pictures(studio):
    plots = [studio.plot(studio.fit(wave(), order=2)), studio.plot(studio.fit(blobs(1)))]
    work = list(zip(plots, ("png", "svg"), strict=True))
    alone = [render(*job) for job in work]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: render(*job), work * 2)) == alone * 2


def test_matplotlib_waits_for_the_first_plot_and_pyplot_is_never_loaded():
    script = """
import sys
import parafit.server.api.app
from parafit.server.plots.normality import NormalityPlot
from parafit.server.plots.sheet import render
assert "matplotlib" not in sys.modules
render(NormalityPlot([], 0), "png")
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
