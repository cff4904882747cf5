// Reports the root font size, and limits the height of each chart that starts in the first
// viewport so that its caption stays visible.

const MIN_HEIGHT_FRACTION = 0.36; // of the viewport; a chart with less space keeps its full height

function limitChartHeights(page) {
  for (const card of page.querySelectorAll('[class*="st-key-card_"]')) {
    const chart = card.querySelector('[data-testid="stPlotlyChart"]');
    if (!chart) continue;
    const container = chart.closest('[data-testid="stElementContainer"]');
    const cardBottom = card.getBoundingClientRect().bottom - page.getBoundingClientRect().top;
    const maxHeight = Math.floor(0.985 * innerHeight - cardBottom + container.offsetHeight);
    const isTooSmall = maxHeight < MIN_HEIGHT_FRACTION * innerHeight;
    card.style.setProperty("--max-chart-height", isTooSmall ? "none" : `${maxHeight}px`);
  }
}

export default function ({ data, setStateValue }) {
  const page = document.querySelector('[data-testid="stMainBlockContainer"]');
  document.querySelector(".st-key-presenting :focus")?.blur(); // focus keeps the sidebar expanded
  let frameId;
  let reportedFontSize = data;

  function updateLayout() {
    const fontSize = Math.round(parseFloat(getComputedStyle(document.documentElement).fontSize));
    if (fontSize !== reportedFontSize) {
      reportedFontSize = fontSize;
      setStateValue("font_size", fontSize);
    }
    limitChartHeights(page);
  }

  function scheduleUpdate() {
    cancelAnimationFrame(frameId);
    frameId = requestAnimationFrame(updateLayout);
  }

  const resizeObserver = new ResizeObserver(scheduleUpdate);
  const mutationObserver = new MutationObserver(scheduleUpdate);
  resizeObserver.observe(page);
  mutationObserver.observe(page, { childList: true, characterData: true, subtree: true });
  addEventListener("resize", scheduleUpdate);
  return () => {
    cancelAnimationFrame(frameId);
    resizeObserver.disconnect();
    mutationObserver.disconnect();
    removeEventListener("resize", scheduleUpdate);
  };
}
