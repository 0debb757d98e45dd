// Search results quote a page's prose, and not its code.
addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const toText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const part of page.querySelectorAll(".cell_input, details, .math")) part.remove();
    // An index entry's anchor is an empty element, and Sphinx throws an error on an empty quote.
    const target = anchor && page.getElementById(anchor.slice(1));
    if (target && !target.textContent.trim()) {
      const block = target.closest("li, p, section");
      if (block?.textContent.trim()) block.id = target.id;
      target.remove();
    }
    return toText(page.documentElement.outerHTML, anchor);
  };
}, true);
