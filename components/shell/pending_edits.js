// Delays a click that closes a table's cell editor until Streamlit has sent the cell's new value.
// Otherwise Save would write the old value, and leaving the page would discard the new one.

const COMMIT_DELAY_MS = 400; // Streamlit debounces a table's edits by 150 ms
const CELL_EDITOR = ".gdg-clip-region";

export default function () {
  let commitTime = 0;

  function recordEdit() {
    if (document.querySelector(CELL_EDITOR)) commitTime = performance.now() + COMMIT_DELAY_MS;
  }

  function delayClick(event) {
    const control = event.target.closest("a, button, label");
    const delay = commitTime - performance.now();
    if (!control || !event.isTrusted || delay <= 0 || control.closest("#portal")) return;
    event.preventDefault();
    event.stopPropagation();
    setTimeout(() => control.click(), delay);
  }

  const listeners = { pointerdown: recordEdit, keydown: recordEdit, click: delayClick };
  const entries = Object.entries(listeners);
  entries.forEach(([type, listener]) => addEventListener(type, listener, true));
  return () => entries.forEach(([type, listener]) => removeEventListener(type, listener, true));
}
