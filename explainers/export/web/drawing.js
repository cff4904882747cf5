// Plotly figures as SVG and PNG, for a deck and for a single download.

// An image cannot load the app's font, and Arial has the same widths on every system.
// It has no language either, so without these names Chinese may come from a Japanese font.
const CHINESE_FONTS = "Microsoft YaHei, PingFang SC, Noto Sans CJK SC";
const FONT = `Arial, Liberation Sans, Helvetica, ${CHINESE_FONTS}, sans-serif`;
const PIXEL_RATIO = 2;
const MAX_SCALE = 1.3;

/** Replace the control characters that XML forbids with spaces. */
function stripControlCharacters(text) {
  return text.replace(/[\0-\b\v\f\x0e-\x1f\ufffe\uffff]/g, " ");
}

/** Return `figure` as an SVG element that fills `box`, scaled up by at most MAX_SCALE. */
async function renderFigure(figure, box) {
  const height = Math.round(Math.max(figure.layout.height ?? 0, box.height / MAX_SCALE));
  const width = Math.round((height * box.width) / box.height);
  const layout = { ...figure.layout, font: { ...figure.layout.font, family: FONT } };
  const options = { format: "svg", width, height, imageDataOnly: true };
  const text = await Plotly.toImage({ data: figure.data, layout }, options);
  const xml = stripControlCharacters(text);
  const svg = new DOMParser().parseFromString(xml, "image/svg+xml").documentElement;
  svg.setAttribute("viewBox", computeViewBox(svg));
  svg.setAttribute("width", box.width);
  svg.setAttribute("height", box.height);
  return svg;
}

/** Return a view box that includes the labels that overflow `svg`. */
function computeViewBox(svg) {
  const container = document.body.appendChild(document.createElement("div"));
  container.style.cssText = "position: fixed; visibility: hidden";
  container.append(svg);
  const boxes = [svg, ...svg.querySelectorAll("text")]
    .map((element) => element.getBoundingClientRect())
    .filter((box) => box.width);
  container.remove();
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])));
  return [left - boxes[0].left, top - boxes[0].top, right - left, bottom - top].join(" ");
}

function serializeSvg(svg) {
  return new XMLSerializer().serializeToString(svg);
}

/** Return `svg` as the data URL of a PNG. */
async function rasterizeSvg(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(serializeSvg(svg))}`;
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = image.width * PIXEL_RATIO;
  canvas.height = image.height * PIXEL_RATIO;
  const context = canvas.getContext("2d", { willReadFrequently: true }); // in memory, not on a GPU
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}
