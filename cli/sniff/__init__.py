"""`granaryd sniff`"""

from granaryd.cli.sniff.command import sniff

__all__ = ["sniff"]
