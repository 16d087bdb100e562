"""A daemon's processes, and the memory that they hold."""

import psutil


def processes_of(daemon):
    return [psutil.Process(daemon.process.pid), daemon.wire_process()]


def pss_mib(processes):
    return sum(each.memory_full_info().pss for each in processes) / 2**20


def lone_pss_mib(processes):
    """Their PSS if nothing else ran. A benchmark maps the same libraries, and takes a share."""
    size_bytes, file_bytes = 0, {}
    for process in processes:
        for each in process.memory_maps():
            size_bytes += each.anonymous + each.swap
            file_bytes[each.path] = max(file_bytes.get(each.path, 0), each.rss - each.anonymous)
    return (size_bytes + sum(file_bytes.values())) / 2**20
