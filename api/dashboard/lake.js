// Draws a lake.

export const legend = (triggers) =>
  `Black cells are holes, and green is the goal.${triggers.length ? " Orange frames are triggers." : ""}`;

const CELLS = { S: "#f4f8fb", F: "#f4f8fb", H: "#1c2430", G: "#2fa36b" };
const PIXELS = 960;

export function drawLake(canvas, { map, triggers = [], visits = [], paths = [], player }) {
  canvas.ariaLabel = `The lake, with ${triggers.length} triggers`;
  const width = map[0].length;
  const side = Math.floor(PIXELS / Math.max(width, map.length));
  Object.assign(canvas, { width: width * side, height: map.length * side });
  const pen = canvas.getContext("2d");
  const centre = (cell) => [((cell % width) + 0.5) * side, (Math.floor(cell / width) + 0.5) * side];
  const square = (cell, share) => [
    ...centre(cell).map((at) => at - (side * share) / 2),
    side * share,
    side * share,
  ];

  pen.fillStyle = "#dde2e9";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  Object.assign(pen, {
    font: `${side / 2}px system-ui`,
    textAlign: "center",
    textBaseline: "middle",
  });
  const most = Math.log1p(Math.max(1, ...visits));
  [...map.join("")].forEach((letter, cell) => {
    pen.fillStyle = CELLS[letter];
    pen.fillRect(...square(cell, 0.96));
    if ("SF".includes(letter) && visits[cell]) {
      pen.fillStyle = `rgb(31 95 191 / ${0.75 * (Math.log1p(visits[cell]) / most) ** 3})`;
      pen.fillRect(...square(cell, 0.96));
    }
    pen.fillStyle = CELLS.H;
    if ("SG".includes(letter)) pen.fillText(letter, ...centre(cell));
  });

  Object.assign(pen, { strokeStyle: "#ee8a2b", lineWidth: side / 14, lineJoin: "round" });
  for (const cell of triggers) pen.strokeRect(...square(cell, 0.8));

  pen.strokeStyle = "#b3296bbb";
  paths.forEach((path, index) => {
    const shift = ((index + 0.5) / paths.length - 0.5) * side * 0.35; // so that paths do not hide each other
    pen.beginPath();
    for (const cell of path) pen.lineTo(...centre(cell).map((at) => at + shift));
    pen.stroke();
  });

  if (player === undefined) return;
  pen.fillStyle = "#1f5fbf";
  pen.beginPath();
  pen.arc(...centre(player), side * 0.3, 0, 2 * Math.PI);
  pen.fill();
}
