"""What can stand between the daemon and Mosquitto: a faulty relay on loopback, and certificates."""

import contextlib
import socket
import subprocess
import threading

CONNECT, PUBACK = 1, 4
PUBLISH_AT_QOS_1 = 0x32
V5_LEVEL = b"\x00\x04MQTT\x05"
UNACCEPTABLE_VERSION = bytes([0x20, 2, 0, 1])


def packets(line):
    """Each MQTT packet that comes, as bytes."""
    with line.makefile("rb") as stream:
        while packet := stream.read(1):
            length = shift = 0
            while more := stream.read(1):
                packet, length, shift = packet + more, length | (more[0] & 127) << shift, shift + 7
                if more[0] < 128:
                    break
            yield packet + stream.read(length)


class Relay:
    """Passes packets on, but for its `fault`.

    "black hole" passes nothing, not even a closing. "no acks" passes all but PUBACKs.
    "hang up" closes at the first packet after CONNECT. "swallow" acknowledges events itself.
    """

    def __init__(self, broker_port, only_311=False):
        self.fault, self.connections = None, 0
        self.has_v5 = False  # of the latest connection
        self._broker_port, self._only_311 = broker_port, only_311
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._lines = [self._listener]
        self.port = self._listener.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def inject(self, packet):
        """As if from the broker, on the latest connection."""
        self._lines[-2].sendall(packet)

    def close(self):
        for line in self._lines:
            _shut(line)
            line.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                try:
                    broker = socket.create_connection(("127.0.0.1", self._broker_port))
                except ConnectionError:  # it is being restarted
                    client.close()
                    continue
                self._lines += [client, broker]
                self.connections += 1
                for ends in ((client, broker), (broker, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with contextlib.suppress(OSError, ValueError):
            for number, packet in enumerate(packets(source)):
                kind = packet[0] >> 4
                if kind == CONNECT:
                    self.has_v5 = V5_LEVEL in packet[:12]
                if kind == CONNECT and self._only_311 and self.has_v5:
                    source.sendall(UNACCEPTABLE_VERSION)
                    break
                if self.fault == "hang up" and number:
                    break
                if self.fault == "swallow" and packet[0] == PUBLISH_AT_QOS_1:
                    source.sendall(bytes([PUBACK << 4, 2]) + _message_id(packet))
                elif self.fault != "black hole" and (self.fault, kind) != ("no acks", PUBACK):
                    sink.sendall(packet)
        if self.fault != "black hole":
            _shut(source)
            _shut(sink)


def _message_id(packet):
    start = next(number for number, each in enumerate(packet[1:], 2) if each < 128)
    start += 2 + int.from_bytes(packet[start : start + 2])
    return packet[start : start + 2]


def _shut(line):
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


class Authority:
    """Makes certificates with the openssl program."""

    def __init__(self, folder):
        folder.mkdir()
        self._folder, self.certificate = folder, folder / "ca.crt"
        (folder / "index").touch()
        (folder / "ca.cnf").write_text(
            "[ca]\ndefault_ca=ca\ndatabase=index\nnew_certs_dir=.\nserial=serial\nrand_serial=yes\n"
            "default_md=sha256\npolicy=any\ncopy_extensions=copy\nunique_subject=no\n"
            "[any]\ncommonName=supplied\n"
        )
        self._request("ca", "-x509 -out ca.crt")

    def issue(self, name, host="IP:127.0.0.1", years=(2020, 2099)):
        """Gives the paths of a certificate and its key."""
        self._request(name, f"-addext subjectAltName={host} -out {name}.csr")
        dates = "-startdate {}0101000000Z -enddate {}0101000000Z".format(*years)
        signer = "-config ca.cnf -cert ca.crt -keyfile ca.key"
        self.openssl(f"ca -batch {signer} {dates} -in {name}.csr -out {name}.crt")
        return self._folder / f"{name}.crt", self._folder / f"{name}.key"

    def openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)

    def _request(self, name, more):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        self.openssl(f"req {key} -subj /CN={name} {more}")
