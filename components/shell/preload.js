// Imports the named modules from the directory of Streamlit's own bundle.

export default function ({ data: fileNames }) {
  const bundleUrl = document.querySelector("script[type=module][src]").src;
  for (const fileName of fileNames) import(new URL(fileName, bundleUrl));
}
