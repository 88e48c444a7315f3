"""Adds a model, searches, fetches a hit and lists duplicates, with only code from proto/.

pip install grpcio grpcio-tools
python -m grpc_tools.protoc -I ../../proto --python_out=. --grpc_python_out=. \
    ../../proto/meshdex/v1/*.proto
touch meshdex/__init__.py
python client.py localhost:50051 bracket.stl
"""

import json
import os
import sys
from pathlib import Path

import grpc

from meshdex.v1 import jobs_pb2, library_pb2, shape_search_pb2, shape_search_pb2_grpc, shapes_pb2

address, path = sys.argv[1], Path(sys.argv[2])
key = [("authorization", f"Bearer {os.environ.get('MESHDEX_API_KEY', '')}")]

with grpc.insecure_channel(address) as channel:
    shapes = shape_search_pb2_grpc.ShapeSearchStub(channel)

    entry = jobs_pb2.FileEntry(
        name=path.name, content=path.read_bytes(), metadata_json=json.dumps({"material": "pla"})
    )
    *heartbeats, report = shapes.StreamAdd(jobs_pb2.AddRequest(files=[entry]), metadata=key)
    for failure in report.failed:
        sys.exit(failure.reason)

    request = shape_search_pb2.SearchRequest(
        file=shapes_pb2.ModelFile(name=path.name, content=path.read_bytes()),
        k=5,
        where_json=json.dumps({"material": "pla"}),
    )
    for hit in shapes.Search(request, metadata=key).hits:
        pieces = shapes.StreamFile(shapes_pb2.ShapeRequest(id=hit.id), metadata=key)
        content = b"".join(piece.content for piece in pieces)
        print(hit.id, f"{hit.similarity:.3f}", hit.metadata_json, len(content), "bytes")

    job = shapes.StartDuplicates(shape_search_pb2.StartDuplicatesRequest(), metadata=key)
    *progress, job = shapes.WatchJob(jobs_pb2.JobRequest(job=job.id), metadata=key)
    wanted = library_pb2.ListFindingsRequest(job=job.id)
    while groups := shapes.ListDuplicates(wanted, metadata=key).duplicates:
        for group in groups:
            print("copies:", ", ".join(group.ids))
        wanted.start += len(groups)
