// Scrolls to the element whose ID is `data.anchor`, or to the top of the page if that is null.

export default function ({ data }) {
  if (data.anchor) document.getElementById(data.anchor).scrollIntoView();
  else document.querySelector('[data-testid="stMain"]').scrollTo({ top: 0 });
}
