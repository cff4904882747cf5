// Saves one file. It is bundled after drawing.js and picture.js, whose functions it calls.

async function getFileContent(request) {
  if (request.content !== undefined) return decodeBase64(request.content);
  const svg = await renderSlideImage(request);
  if (request.extension === "svg") return serializeSvg(svg);
  const dataUrl = await rasterizeSvg(svg);
  return decodeBase64(dataUrl.split(",")[1]);
}

function decodeBase64(base64) {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

async function saveFile(request) {
  const blob = new Blob([await getFileContent(request)], { type: "application/octet-stream" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = request.fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Streamlit remounts a component when, for example, its popover is reopened.
export default function ({ data: request }) {
  window.whybenchDownloadIds ??= new Set();
  if (!window.whybenchDownloadIds.has(request.id)) saveFile(request);
  window.whybenchDownloadIds.add(request.id);
}
