// Draws one surface with WebGL 2: lit faces, sharp edges, and deviations that lie hidden.

import { VIEW_RADIUS } from "./orbit.js";

/** The colours of the shapes that are placed in a cloud. */
export const TINTS = [
  [66, 146, 232],
  [245, 140, 40],
  [70, 180, 100],
  [226, 80, 90],
  [160, 110, 220],
  [235, 200, 50],
  [50, 195, 200],
  [240, 130, 195],
  [160, 110, 70],
  [160, 200, 60],
  [70, 85, 180],
  [30, 120, 110],
];

const VERTEX_SHADER = `#version 300 es
uniform mat3 axes;
uniform vec2 shift, scale;
layout(location = 0) in vec3 position;
layout(location = 1) in float deviation;
layout(location = 2) in float tint;
out vec3 seen;
out float share;
flat out int number;
void main() {
  seen = position * axes;
  share = deviation;
  number = int(tint);
  // A placed shape is drawn a little nearer, or the noise of its scan would speckle it.
  gl_Position = vec4((seen.xy + shift) * scale, -0.9 * seen.z - (number > 0 ? 0.03 : 0.), 1);
}`;

// The ramp is that of .ramp in the style sheet. A negative share means a plain surface.
const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform int pass;
in vec3 seen;
in float share;
flat in int number;
out vec4 colour;
const vec3 tints[] = vec3[](vec3(205, 210, 216), ${TINTS.map((each) => `vec3(${each})`)});
vec3 paint() {
  if (number >= 0) return tints[number];
  if (share < -0.5) return vec3(138, 176, 222);
  vec3 low = mix(vec3(200, 210, 222), vec3(250, 226, 110), clamp(3. * share, 0., 1.));
  vec3 middle = mix(low, vec3(250, 150, 50), clamp(3. * share - 1., 0., 1.));
  return mix(middle, vec3(215, 35, 45), clamp(3. * share - 2., 0., 1.));
}
void main() {
  vec3 normal = normalize(cross(dFdx(seen), dFdy(seen)));
  float key = max(dot(normal, normalize(vec3(-0.4, 0.7, 0.6))), 0.);
  float light = 0.5 + 0.4 * key + 0.22 * normal.z;
  if (pass == 0) colour = vec4(paint() / 255. * light, 1);
  else if (pass == 1) colour = vec4(0.1, 0.15, 0.24, 1) * 0.55;
  else if (share > 0.25) colour = vec4(paint() / 255., 1) * 0.25;
  else discard;
}`;

const [FACES, CREASES, HIDDEN] = [0, 1, 2];

/** A function that draws the surface as an Orbit sees it. */
export function painter(gl, surface) {
  const program = linkProgram(gl);
  const [axes, shift, scale, pass] = ["axes", "shift", "scale", "pass"].map((name) =>
    gl.getUniformLocation(program, name),
  );

  function upload(base64, target) {
    const bytes = fromBase64(base64);
    gl.bindBuffer(target, gl.createBuffer());
    gl.bufferData(target, bytes, gl.STATIC_DRAW);
    return bytes.length / 4;
  }

  function attribute(location, width, base64) {
    const count = upload(base64, gl.ARRAY_BUFFER) / width;
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, width, gl.FLOAT, false, 0, 0);
    return count;
  }

  const [faces, creases] = [gl.createVertexArray(), gl.createVertexArray()];
  gl.bindVertexArray(faces);
  attribute(0, 3, surface.vertices);
  if (surface.deviations) attribute(1, 1, surface.deviations);
  else gl.vertexAttrib1f(1, -1);
  if (surface.tints) attribute(2, 1, surface.tints);
  else gl.vertexAttrib1f(2, -1);
  const corners = upload(surface.faces, gl.ELEMENT_ARRAY_BUFFER);
  gl.bindVertexArray(creases);
  const ends = attribute(0, 3, surface.creases);
  if (surface.tints) gl.vertexAttrib1f(2, 1);

  gl.useProgram(program);
  for (const feature of [gl.DEPTH_TEST, gl.BLEND, gl.POLYGON_OFFSET_FILL]) gl.enable(feature);
  gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);

  function begin(which, vertices, depthTest, offset) {
    gl.uniform1i(pass, which);
    gl.bindVertexArray(vertices);
    gl.depthFunc(depthTest);
    gl.depthMask(which === FACES);
    gl.polygonOffset(offset, offset);
  }

  return (orbit) => {
    const { drawingBufferWidth: width, drawingBufferHeight: height } = gl;
    const { zoom, across, upward } = orbit.pose;
    const radius = VIEW_RADIUS * zoom * Math.min(width, height);
    gl.viewport(0, 0, width, height);
    gl.uniformMatrix3fv(axes, false, orbit.axes());
    gl.uniform2f(shift, across, upward);
    gl.uniform2f(scale, radius / width, radius / height);
    begin(FACES, faces, gl.LESS, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawElements(gl.TRIANGLES, corners, gl.UNSIGNED_INT, 0);
    begin(CREASES, creases, gl.LEQUAL, 0);
    gl.drawArrays(gl.LINES, 0, ends);
    if (surface.deviations) {
      begin(HIDDEN, faces, gl.GREATER, -1);
      gl.drawElements(gl.TRIANGLES, corners, gl.UNSIGNED_INT, 0);
    }
  };
}

export function fromBase64(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
}

function linkProgram(gl) {
  const program = gl.createProgram();
  const sources = [
    [gl.VERTEX_SHADER, VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ];
  for (const [kind, source] of sources) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    throw new Error(`the 3D view cannot start: ${gl.getProgramInfoLog(program)}`);
  }
  return program;
}
