// Reports theme changes to the server, and moves keyboard focus into open popovers.

// A popover is rendered at the end of the document, so Tab from its button would skip it.
function focusPopoverOnTab(event) {
  const isOpen = event.target.matches('[data-testid="stPopoverButton"][aria-expanded="true"]');
  if (event.key !== "Tab" || event.shiftKey || !isOpen) return;
  const controls = document.querySelectorAll('[data-testid="stPopoverBody"] :is(button, input)');
  const firstControl = [...controls].find(isFocusable);
  if (!firstControl) return;
  event.preventDefault();
  firstControl.focus();
}

function isFocusable(control) {
  return control.offsetParent && !control.disabled && control.tabIndex >= 0;
}

export default function ({ setTriggerValue }) {
  // Streamlit applies a new theme without a rerun, so the charts would keep their old colors.
  const app = document.querySelector(".stApp");
  const observer = new MutationObserver(() => setTriggerValue("theme", app.className));
  observer.observe(app, { attributeFilter: ["class"] });
  addEventListener("keydown", focusPopoverOnTab, true);
  return () => {
    observer.disconnect();
    removeEventListener("keydown", focusPopoverOnTab, true);
  };
}
