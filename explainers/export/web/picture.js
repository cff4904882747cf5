// Renders one chart as a slide-sized image, between its title and its caption.

const IMAGE_LAYOUT = { width: 1280, height: 720, margin: 36, gap: 10 };

/** Return the image as an SVG element. */
async function renderSlideImage({ figure, title, sentences, caption, colors }) {
  const { width, height, margin, gap } = IMAGE_LAYOUT;
  const svg = createSvgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  svg.append(createSvgElement("rect", { width, height, fill: "white" }));
  const headerBlocks = [layOutTextBlock(title, 28, "bold", colors.text)];
  headerBlocks.push(...sentences.map((text) => layOutTextBlock(text, 17, "normal", colors.text)));
  const captionBlock = layOutTextBlock(caption, 14, "normal", colors.muted);
  let top = margin - gap;
  for (const text of headerBlocks) {
    svg.append(...text.createElements(top));
    top += text.height + gap;
  }
  const bottom = height - margin + gap - captionBlock.height;
  const chartBox = { width: width - 2 * margin, height: bottom - gap - top };
  const chart = await renderFigure(figure, chartBox);
  const chartGroup = createSvgElement("g", { transform: `translate(${margin} ${top})` });
  chartGroup.append(chart);
  svg.append(chartGroup, ...captionBlock.createElements(bottom));
  return svg;
}

/** Wrap `text` into at most three lines, reducing `size` if needed. */
function layOutTextBlock(text, size, weight, fill) {
  const lines = wrapText(stripControlCharacters(text), `${weight} ${size}px ${FONT}`);
  if (lines.length > 3 && size > 8) return layOutTextBlock(text, size - 1, weight, fill);
  const leading = 1.25 * size;
  const fontAttributes = { "font-family": FONT, "font-size": size, "font-weight": weight, fill };
  const createLine = (content, y) =>
    createSvgElement("text", { x: IMAGE_LAYOUT.margin, y, ...fontAttributes }, content);
  return {
    height: leading * lines.length,
    createElements: (top) =>
      lines.map((content, index) => createLine(content, top + size + index * leading)),
  };
}

/** Lines break at spaces, after a Chinese character, or else inside a very long word. */
function wrapText(text, font) {
  const context = Object.assign(document.createElement("canvas").getContext("2d"), { font });
  const lines = [""];
  for (const word of text.match(/[^\s\p{Script=Han}]{1,30}\s*|\p{Script=Han}\p{P}*\s*/gu) ?? []) {
    const lineWidth = context.measureText(lines.at(-1) + word.trimEnd()).width;
    if (lineWidth > IMAGE_LAYOUT.width - 2 * IMAGE_LAYOUT.margin) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines;
}

function createSvgElement(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}
