"""A minimal HTTP client for load tests of `POST /explain`."""

import asyncio
import itertools
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import psutil

from tests.support.app_server import ServerProcess

_REQUEST_HEADER = b"POST /explain HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n"


@dataclass
class LoadTestResult:
    """The measurements of one load test."""

    latencies: list[float] = field(default_factory=list)  # seconds from each scheduled send time
    error_count: int = 0
    elapsed_seconds: float = 0.0
    server_cpu_seconds: float = 0.0

    @property
    def seconds_per_request(self) -> float:
        """The inverse of the throughput."""
        return self.elapsed_seconds / len(self.latencies)

    @property
    def cpu_milliseconds_per_request(self) -> float:
        """The server's mean CPU time for one request."""
        return 1000 * self.server_cpu_seconds / len(self.latencies)


def run_load_test(
    server: ServerProcess,
    bodies: Sequence[bytes],
    duration_seconds: float,
    connection_count: int,
    requests_per_second: float | None = None,
) -> LoadTestResult:
    """Post `bodies` in rotation, at `requests_per_second` or else as fast as `server` responds."""
    result = LoadTestResult()
    request_indices = itertools.count()
    initial_cpu_seconds = _get_cpu_seconds(server)
    start_time = time.perf_counter()

    async def send_requests() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        for index in request_indices:
            if requests_per_second:
                send_time = start_time + index / requests_per_second
            else:
                send_time = time.perf_counter()
            if send_time >= start_time + duration_seconds:
                break
            await asyncio.sleep(send_time - time.perf_counter())
            body = bodies[index % len(bodies)]
            writer.write(_REQUEST_HEADER % len(body) + body)
            header = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", header)[0]))
            if not header.startswith(b"HTTP/1.1 200"):
                result.error_count += 1
            result.latencies.append(time.perf_counter() - send_time)
        writer.close()

    async def run_connections() -> None:
        await asyncio.gather(*(send_requests() for _ in range(connection_count)))

    asyncio.run(run_connections())
    result.elapsed_seconds = time.perf_counter() - start_time
    result.server_cpu_seconds = _get_cpu_seconds(server) - initial_cpu_seconds
    return result


def _get_cpu_seconds(server: ServerProcess) -> float:
    cpu_times = psutil.Process(server.process.pid).cpu_times()
    return float(cpu_times.user + cpu_times.system)
