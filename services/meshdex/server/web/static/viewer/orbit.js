// An orthographic camera that circles the origin with z up, and the gestures that move it.

/** How much of the view's shorter side the unit ball fills, before any zoom. */
export const VIEW_RADIUS = 0.9;

const DEGREE = Math.PI / 180;
const HOME = { turn: -52 * DEGREE, tilt: 28 * DEGREE, zoom: 1, across: 0, upward: 0 };
const STEP = 10 * DEGREE;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Viewers that share an Orbit move together. It sends "change" after each move. */
export class Orbit extends EventTarget {
  pose = HOME;

  reset() {
    this.#move(HOME);
  }

  /** Brings a ball to the middle of the view, large enough to see with what is around it. */
  show([x, y, z], radius) {
    const axes = this.axes();
    const along = (at) => axes[at] * x + axes[at + 1] * y + axes[at + 2] * z;
    this.#move({ across: -along(0), upward: -along(3), zoom: clamp(0.4 / radius, 1, 12) });
  }

  /** Columns: rightward, upward and towards the eye. */
  axes() {
    const { turn, tilt } = this.pose;
    const [x, y, level, z] = [Math.cos(turn), Math.sin(turn), Math.cos(tilt), Math.sin(tilt)];
    return [-y, x, 0, -x * z, -y * z, level, x * level, y * level, z];
  }

  /** A function that gives a point's place in `element`, in pixels from its left and top. */
  projection({ clientWidth: width, clientHeight: height }) {
    const { zoom, across, upward } = this.pose;
    const [axes, unit] = [this.axes(), (VIEW_RADIUS * zoom * Math.min(width, height)) / 2];
    const along = (at, [x, y, z]) => axes[at] * x + axes[at + 1] * y + axes[at + 2] * z;
    return (point) => [
      width / 2 + unit * (along(0, point) + across),
      height / 2 - unit * (along(3, point) + upward),
    ];
  }

  listenTo(element) {
    const pointers = new Map();
    const spread = () => {
      const [one, other] = pointers.values();
      return Math.hypot(one.x - other.x, one.y - other.y) || 1;
    };
    element.onpointerdown = (event) => {
      element.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    element.onlostpointercapture = (event) => pointers.delete(event.pointerId);
    element.onpointermove = (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const unit = Math.min(element.clientWidth, element.clientHeight) / 2;
      const [right, down] = [(event.x - last.x) / unit, (event.y - last.y) / unit];
      const before = pointers.size > 1 && spread();
      pointers.set(event.pointerId, event);
      if (before) {
        this.#zoom(spread() / before);
        this.#pan(right / 2, down / 2);
      } else if (event.shiftKey || event.buttons > 1) this.#pan(right, down);
      else this.#turn(1.6 * right, 1.6 * down);
    };
    element.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 500));
    };
    element.oncontextmenu = (event) => event.preventDefault();
    element.ondblclick = () => this.reset();
    element.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.#press(event)) {
        event.preventDefault();
      }
    };
  }

  #press({ key, shiftKey }) {
    const right = STEP * ((key === "ArrowRight") - (key === "ArrowLeft"));
    const down = STEP * ((key === "ArrowDown") - (key === "ArrowUp"));
    if ((right || down) && shiftKey) this.#pan(right, down);
    else if (right || down) this.#turn(right, down);
    else if (["+", "=", "-"].includes(key)) this.#zoom(key === "-" ? 0.8 : 1.25);
    else if (key === "0") this.reset();
    else return false;
    return true;
  }

  #turn(right, down) {
    const { turn, tilt } = this.pose;
    this.#move({ turn: turn - right, tilt: clamp(tilt + down, -90 * DEGREE, 90 * DEGREE) });
  }

  #pan(right, down) {
    const { across, upward, zoom } = this.pose;
    this.#move({ across: across + right / zoom, upward: upward - down / zoom });
  }

  #zoom(factor) {
    this.#move({ zoom: clamp(this.pose.zoom * factor, 0.4, 60) });
  }

  #move(changes) {
    this.pose = { ...this.pose, ...changes };
    this.dispatchEvent(new Event("change"));
  }
}
