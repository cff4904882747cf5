from explainers.analysis import prefetch
from explainers.analysis.interaction.h_statistic import interactions
from explainers.analysis.prefetch import poll_interactions
from explainers.utils import scheduler
from tests.support.app_driver import get_element_text, run_page


def test_render_polled_reports_failed_job_until_retry_succeeds(loans, monkeypatch):
    errors = [MemoryError()]

    def compute_interactions(study):
        if errors:
            raise errors[0]
        return interactions(study)

    monkeypatch.setattr(prefetch, "interactions", compute_interactions)
    monkeypatch.setattr(scheduler, "_RETRY_DELAYS_SECONDS", (0,))
    tab = run_page("overview", loans)
    assert "MemoryError" in get_element_text(tab.error)
    assert tab.get("plotly_chart")

    poll_interactions(loans.study, timeout_seconds=120)
    errors.clear()
    assert not poll_interactions(loans.study, timeout_seconds=120).is_pending
    assert not tab.run().error
    assert "Flagged as acting together" in get_element_text(tab.markdown)
