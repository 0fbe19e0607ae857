// spectrum.js: the center of the selection, drawn into the axes that spectrum.c made.
'use strict';

const PEAK_LABELS = 12;

/** With no more elements in sight than this, labels give values, since the axis names each. */
const FEW_ELEMENTS = 12;

class Spectrum {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    this.figure = figure;
    this.frame = frameOf(figure);
    this.peaks = one('.peaks', figure);
    this.wholeAxis = Array.from(one('.x-ticks', figure).children);
    this.center = new Float64Array(data.dims);
    this.top = 0;
    this.first = 0;
    this.last = data.dims - 1;
    /** @type {Scale} */
    this.x = {low: 0, high: 1, from: this.frame.left, to: this.frame.right};
    /** @type {Scale} */
    this.y = {low: 0, high: 1, from: this.frame.bottom, to: this.frame.top};
    this.narrow(this.first, this.last);
    this.listen();
  }

  listen() {
    const svg = one('svg', this.figure);
    const {top, bottom} = this.frame;
    const band = add(svg, 'rect', {y: top, height: bottom - top, fill: '#e8650a', opacity: 0.15});
    /** @type {number | undefined} */
    let grip;

    svg.addEventListener('dblclick', () => this.narrow(0, Infinity));
    svg.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      grip = pointerIn(this.figure, event).x;
      svg.setPointerCapture(event.pointerId);
    });
    svg.addEventListener('pointermove', (event) => {
      const {x} = pointerIn(this.figure, event);
      if (grip !== undefined) assign(band, {x: Math.min(x, grip), width: Math.abs(x - grip)});
    });
    svg.addEventListener('pointerup', (event) => {
      const {x} = pointerIn(this.figure, event);
      if (grip === undefined || Math.abs(x - grip) < 6) return;
      this.narrow(this.elementAt(Math.min(x, grip)), this.elementAt(Math.max(x, grip)));
    });
    svg.addEventListener('lostpointercapture', () => {
      grip = undefined;
      assign(band, {width: 0});
    });
  }

  /** @param {number} x */
  elementAt(x) {
    return Math.max(this.first, Math.min(Math.round(valueAt(this.x, x)), this.last));
  }

  isWhole() {
    return this.first === 0 && this.last === data.dims - 1;
  }

  /**
   * Shows only these elements.
   * @param {number} first
   * @param {number} last
   */
  narrow(first, last) {
    [this.first, this.last] = first < data.dims ? [first, Math.min(last, data.dims - 1)] :
      [0, data.dims - 1];
    [this.x.low, this.x.high] = this.isWhole() ? numbersIn(this.peaks, 'data-x') :
      [this.first - 0.5, this.last + 0.5];
    this.figure.classList.toggle('narrowed', !this.isWhole());
    if (this.isWhole()) one('.x-ticks', this.figure).replaceChildren(...this.wholeAxis);
    else drawTicks(this.figure, 'x', this.elementTicks());

    const {top, bottom} = this.frame;
    const divided = this.first < data.splitAt && data.splitAt <= this.last;
    for (const line of all('#spectrum .split')) {
      assign(line, {d: divided ? `M${scaleAt(this.x, data.splitAt - 0.5)} ${top}V${bottom}` : ''});
    }
    this.show(this.center);
  }

  /** @returns {number} from one element to the next */
  pitch() {
    return scaleAt(this.x, 1) - scaleAt(this.x, 0);
  }

  /** @returns {Tick[]} */
  elementTicks() {
    const step = roundStep(Math.max(1, 66 / this.pitch()));
    const ticks = [];
    for (let element = this.first; element <= this.last; element++) {
      const start = element >= data.splitAt ? data.splitAt : 0;
      if (((parseInt(elementName(start), 10) % 1e6 || 0) + element - start) % step !== 0) continue;
      const name = elementName(element);
      const at = scaleAt(this.x, element);
      const text = name.length > 10 ? `${name.slice(0, 9)}\u2026` : name;
      if (ticks.length === 0 || at > ticks[ticks.length - 1].at + 60) ticks.push({at, text});
    }
    return ticks;
  }

  /** @param {Float64Array} center */
  show(center) {
    const inSight = center.subarray(this.first, this.last + 1);
    const low = inSight.reduce((a, b) => Math.min(a, b), 0);
    const high = inSight.reduce((a, b) => Math.max(a, b), 0);
    const span = high - low > 1e-290 ? high - low : 1;

    this.center = center;
    this.top = center.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
    this.y.low = low < -0.1 * span ? low - 0.16 * span : low;
    this.y.high = low + 1.16 * span;
    drawTicks(this.figure, 'y', roundTicks(this.y, 24));

    const ends = [0, data.splitAt || data.dims, data.dims];
    all('#spectrum .sticks').forEach((path, part) => assign(path, {
      'd': this.sticks(Math.max(ends[part], this.first), Math.min(ends[part + 1], this.last + 1)),
      'stroke-width': Math.max(1, Math.min(0.7 * this.pitch(), 40)),
    }));
    this.labelPeaks(topPeaks(inSight, 3 * PEAK_LABELS).map((peak) => this.first + peak));
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  sticks(from, to) {
    const base = scaleAt(this.y, 0).toFixed(2);
    let path = '';
    for (let element = from; element < to; element++) {
      if (this.center[element] === 0) continue;
      const tip = scaleAt(this.y, this.center[element]).toFixed(2);
      path += `M${scaleAt(this.x, element).toFixed(2)} ${base}V${tip}`;
    }
    return path;
  }

  /** @param {number[]} peaks tallest first */
  labelPeaks(peaks) {
    const few = this.last - this.first < FEW_ELEMENTS;
    /** @type {Box[]} */
    const taken = [];

    this.peaks.replaceChildren();
    for (const peak of peaks) {
      const value = this.center[peak];
      const slight = Math.abs(value) < 0.03 * Math.abs(this.center[peaks[0]]);
      if (taken.length === PEAK_LABELS || (slight && !few)) break;
      this.labelPeak(peak, few ? this.print(value) : elementName(peak), taken);
    }
  }

  /**
   * Over the peak's tip, or else to one side of it, or else not at all.
   * @param {number} peak
   * @param {string} text
   * @param {Box[]} taken by other labels
   */
  labelPeak(peak, text, taken) {
    const value = this.center[peak];
    const below = scaleAt(this.y, value) + 13;
    const y = value < 0 && below < this.frame.bottom ? below :
      scaleAt(this.y, Math.max(value, 0)) - 4;
    const label = /** @type {SVGTextElement} */ (
      /** @type {Element} */ (add(this.peaks, 'text', {y}, text)));
    const reach = label.getComputedTextLength() / 2;

    for (const shift of [0, reach - 2, 2 - reach]) {
      const x = scaleAt(this.x, peak) + shift;
      const box = {left: x - reach, top: y - 10, right: x + reach, bottom: y + 1};
      const meets = (/** @type {Box} */ other) => box.left < other.right + 4 &&
        other.left < box.right + 4 && box.top < other.bottom && other.top < box.bottom;
      if (this.isClear(box) && !taken.some(meets)) {
        assign(label, {x});
        taken.push(box);
        return;
      }
    }
    label.remove();
  }

  /** @param {Box} box whether it lies in the frame, and no stick runs through it */
  isClear(box) {
    const base = scaleAt(this.y, 0);
    return box.left >= this.frame.left && box.right <= this.frame.right &&
      this.center.subarray(this.elementAt(box.left), this.elementAt(box.right) + 1)
        .map((value) => scaleAt(this.y, value))
        .every((tip) => Math.min(tip, base) >= box.bottom || Math.max(tip, base) <= box.top);
  }

  /** @param {number} value with no more digits than the page's rounding has left it */
  print(value) {
    if (value === 0) return '0';
    const digits = Math.floor(Math.log10(Math.abs(value) / this.top * data.levels));
    return printNumber(value, Math.max(1, Math.min(digits, 5)));
  }

  /**
   * @param {MouseEvent} event
   * @returns {string} the tallest element near the pointer, and its value
   */
  describe(event) {
    const {x, y} = pointerIn(this.figure, event);
    if (x < this.frame.left || x > this.frame.right || y > this.frame.bottom) return '';
    const [first, last] = [this.elementAt(x - 3), this.elementAt(x + 3)];
    const element = first + (topPeaks(this.center.subarray(first, last + 1), 1)[0] || 0);
    return `${elementName(element)}: ${this.print(this.center[element])}`;
  }
}
