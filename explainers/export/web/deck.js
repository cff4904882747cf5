// Lays out a deck, and measures it for PowerPoint.

const SLIDE_WIDTH = 1280;

/** Shrink each slide's text to fit, and render its figure in the remaining space. */
async function layOutDeck(figures) {
  document.querySelectorAll("main [data-role]").forEach(addChinesePadding);
  document.querySelectorAll("section").forEach(shrinkTextToFit);
  const containers = [...document.querySelectorAll("figure")];
  const boxes = containers.map(({ clientWidth: width, clientHeight: height }) => ({ width, height }));
  const svgs = await Promise.all(figures.map((figure, index) => renderFigure(figure, boxes[index])));
  containers.forEach((container, index) => container.append(svgs[index]));
}

/** Wrap early: Office programs widen quotation marks and Chinese-Latin transitions. */
function addChinesePadding(element) {
  const text = element.textContent;
  if (!/\p{Script=Han}/u.test(text)) return;
  const transitions = text.match(/[!-~](?=[^ -~])|[^ -~](?=[!-~])|[“”]/g) ?? [];
  element.style.paddingRight = `${Math.min(3 + (45 * transitions.length) / text.length, 15)}%`;
}

/** Scale the slides down to the width of the window. */
function fitWindow() {
  const zoom = Math.min(1, document.documentElement.clientWidth / (SLIDE_WIDTH + 32));
  document.body.style.setProperty("--zoom", zoom);
}

/** Return the position and content of each slide's text boxes and images. */
function measureSlides() {
  const slides = [...document.querySelectorAll("section")];
  return Promise.all(slides.map((slide) => Promise.all(measureBoxes(slide))));
}

function measureBoxes(slide) {
  const origin = slide.getBoundingClientRect();
  return [...slide.querySelectorAll("[data-role], figure, img")].map(async (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const content = element.dataset.role ? readText(element) : await readImage(element);
    return { x: x - origin.x, y: y - origin.y, width, height, ...content };
  });
}

async function readImage(figure) {
  if (figure.src) return { png: figure.src.split(",")[1], description: figure.alt };
  const url = await rasterizeSvg(figure.firstChild);
  return { png: url.split(",")[1], description: stripControlCharacters(figure.ariaLabel) };
}

function readText(element) {
  const style = getComputedStyle(element);
  const paragraphs = element.children.length ? [...element.children] : [element];
  return {
    role: element.dataset.role,
    paragraphs: paragraphs.map((paragraph) => stripControlCharacters(paragraph.innerText)),
    size: parseFloat(style.fontSize),
    leading: parseFloat(style.lineHeight),
    gap: parseFloat(getComputedStyle(paragraphs.at(-1)).marginTop),
    bold: Number(style.fontWeight) >= 600,
    color: style.color.match(/\d+/g).map(Number),
    align: style.textAlign,
  };
}
