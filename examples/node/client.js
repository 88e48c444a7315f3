// Adds a model, searches, fetches a hit and lists duplicates, with only the files in proto/.
//
//   npm install
//   node client.js localhost:50051 bracket.stl
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const [address, path] = process.argv.slice(2);
if (!path) {
  console.error("usage: node client.js HOST:PORT MODEL");
  process.exit(2);
}
const includeDirs = [fileURLToPath(new URL("../../proto", import.meta.url))];
const definition = loadSync("meshdex/v1/shape_search.proto", { includeDirs, defaults: true });
const { ShapeSearch } = grpc.loadPackageDefinition(definition).meshdex.v1;
const shapes = new ShapeSearch(address, grpc.credentials.createInsecure());

const key = new grpc.Metadata();
key.set("authorization", `Bearer ${process.env.MESHDEX_API_KEY ?? ""}`);
const call = (name, request) => promisify(shapes[name]).call(shapes, request, key);
const stream = (name, request) => shapes[name](request, key).toArray();

const file = { name: basename(path), content: readFileSync(path) };
const material = JSON.stringify({ material: "pla" });

const reports = await stream("StreamAdd", { files: [{ ...file, metadataJson: material }] });
for (const failure of reports.at(-1).failed) throw new Error(failure.reason);

const { hits } = await call("Search", { file, k: 5, whereJson: material });
for (const hit of hits) {
  const pieces = await stream("StreamFile", { id: hit.id });
  const content = Buffer.concat(pieces.map((piece) => piece.content));
  console.log(hit.id, hit.similarity.toFixed(3), hit.metadataJson, content.length, "bytes");
}

const { id: job } = await call("StartDuplicates", {});
await stream("WatchJob", { job });
for (let start = 0, total = 1; start < total; ) {
  const page = await call("ListDuplicates", { job, start });
  for (const group of page.duplicates) console.log("copies:", group.ids.join(", "));
  [start, total] = [start + page.duplicates.length, Number(page.total)];
}
shapes.close();
