/** Reduce the `--fit` variable of `page` until its `main` element no longer overflows. */
function shrinkTextToFit(page) {
  const main = page.querySelector("main");
  for (let size = 0.96; main.scrollHeight > main.clientHeight + 1 && size > 0.3; size -= 0.04) {
    page.style.setProperty("--fit", size);
  }
}
