// Lists what is wrong with the layout of a page, from the boxes in which the browser set its text.
() => {
  const faults = [], slack = 0.5, page = document.documentElement;
  const lines = (root) => {
    const found = [], walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      const range = document.createRange();
      range.selectNodeContents(node);
      if (!node.data.trim()) continue;
      for (const box of range.getClientRects()) if (box.width) found.push({ node, box });
    }
    return found;
  };
  // A line's box is taller than its letters.
  const ink = ({ left, right, top, bottom, height }) =>
    ({ left, right, top: top + 0.15 * height, bottom: bottom - 0.15 * height });
  const meet = (a, b) =>
    a.left < b.right - slack && b.left < a.right - slack && a.top < b.bottom && b.top < a.bottom;
  const within = (a, b) =>
    a.left >= b.left - slack && a.right <= b.right + slack && a.top >= b.top && a.bottom <= b.bottom;

  if (page.scrollWidth > page.clientWidth) faults.push("the page is wider than the screen");
  for (const table of document.querySelectorAll(".table"))
    if (table.scrollWidth > table.clientWidth + 1) faults.push(`cut off: ${table.ariaLabel}`);
  for (const figure of document.querySelectorAll("figure")) {
    const texts = lines(figure), frame = figure.getBoundingClientRect();
    const plot = figure.querySelector("svg"), area = plot.getBoundingClientRect();
    const where = ` (${plot.ariaLabel})`;
    for (const axis of ["x", "y"]) {
      if (!figure.querySelector(`.${axis}.label`).innerText.trim()) faults.push(`unnamed ${axis}${where}`);
      if (!figure.querySelector(`.${axis} span`)) faults.push(`no ticks on ${axis}${where}`);
    }
    const em = parseFloat(getComputedStyle(plot).fontSize);
    if (area.width < 8 * em || area.height < 3 * em) faults.push(`squeezed${where}`);
    texts.forEach(({ node, box }, k) => {
      if (!within(ink(box), frame)) faults.push(`clipped: ${node.data}${where}`);
      if (meet(ink(box), area)) faults.push(`on the plot: ${node.data}${where}`);
      for (const other of texts.slice(0, k))
        if (other.node !== node && meet(ink(box), ink(other.box)))
          faults.push(`overlap: ${node.data} and ${other.node.data}${where}`);
    });
  }
  return faults;
}
