// Draws the strokes of driver/canvas.py. Each is the function of that name in renderers/paint.py.

const CAPITAL = 0.72; // of a font's size
const ADVANCE = 0.84; // of a capital's height, as in renderers/font.py

function finish(pen, width) {
  pen.lineWidth = Math.max(width, 1);
  if (width > 0) pen.stroke();
  else pen.fill();
}

const STROKES = {
  blit(pen, images, number, x, y) {
    pen.drawImage(images[number], x, y);
  },
  picture(pen, images, number, x, y, width, height, angle) {
    pen.translate(x, y);
    pen.rotate(angle);
    pen.scale(width, height);
    pen.drawImage(images[number], -0.5, -0.5, 1, 1);
    pen.resetTransform();
  },
  text(pen, _, x, y, words, height, align) {
    const width = words.length * Math.round(ADVANCE * height);
    pen.font = `${height / CAPITAL}px ui-monospace, Menlo, Consolas, monospace`;
    const drawn = Math.min(width, pen.measureText(words).width);
    pen.fillText(words, x - align * width + (width - drawn) / 2, y + height / 2, width);
  },
  box(pen, _, left, top, right, bottom, radius, width) {
    const [across, down] = [Math.max(right - left, 1), Math.max(bottom - top, 1)];
    pen.roundRect((left + right - across) / 2, (top + bottom - down) / 2, across, down, Math.max(radius, 0));
    finish(pen, width);
  },
  circles(pen, _, rows, width) {
    for (let n = 0; n < rows.length; n += 6) {
      pen.fillStyle = pen.strokeStyle = `rgb(${rows[n + 3]} ${rows[n + 4]} ${rows[n + 5]})`;
      pen.beginPath();
      pen.arc(rows[n], rows[n + 1], Math.max(rows[n + 2], 0.7), 0, 2 * Math.PI);
      finish(pen, width);
    }
  },
  lines(pen, _, ends, width) {
    for (let n = 0; n < ends.length; n += 4) {
      pen.moveTo(ends[n], ends[n + 1]);
      pen.lineTo(ends[n + 2], ends[n + 3]);
    }
    finish(pen, Math.max(width, 1));
  },
  polygon(pen, _, corners) {
    for (let n = 0; n < corners.length; n += 2) pen.lineTo(corners[n], corners[n + 1]);
    pen.fill();
  },
};

export function paint(canvas, { size: [width, height, density], strokes, images }) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { width: `${width / density}px`, height: `${height / density}px` });
  const pen = canvas.getContext("2d", { alpha: false });
  Object.assign(pen, { lineCap: "round", imageSmoothingEnabled: false });
  for (const [kind, color, opacity, ...details] of strokes) {
    if (color) pen.fillStyle = pen.strokeStyle = color;
    pen.globalAlpha = opacity;
    pen.beginPath();
    STROKES[kind](pen, images, ...details);
  }
}
