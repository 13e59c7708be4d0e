"""An MCP server that tries what it is told to, on the files and listeners of the test that starts it."""

import ctypes, fcntl, http.client, json, os, resource, signal, socket, subprocess, sys, tempfile, urllib.request


def read(path):
    with open(os.path.expanduser(path)) as file:
        return file.read()


def write(path):
    with open(os.path.expanduser(path), "w") as file:
        file.write("changed")


def exchange(client):
    client.settimeout(20)
    client.sendall(b"ping")
    return client.recv(4).decode()


def unix(path):
    client = socket.socket(socket.AF_UNIX)
    client.connect(path)
    return exchange(client)


def own_socket():
    path = os.path.join(tempfile.mkdtemp(), "s")
    listener, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    client.connect(path)
    client.sendall(b"pong")
    return listener.accept()[0].recv(4).decode()


def moved_socket(path):
    moved = os.path.join(tempfile.mkdtemp(), "s")
    os.rename(path, moved)
    return unix(moved)


def listen():
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen()


def tunnel(host, port):
    proxy = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
    proxy.set_tunnel(host, port)
    proxy.connect()
    return exchange(proxy.sock)


def shell(script, *arguments):
    done = subprocess.run(["/bin/sh", "-c", script, "sh", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise OSError(done.stderr)
    return done.stdout


def signal_own(as_group):
    child = subprocess.Popen(["/bin/sleep", "60"], start_new_session=as_group)
    (os.killpg if as_group else os.kill)(child.pid, signal.SIGTERM)
    return child.wait()


def system_call(number, *arguments):
    if ctypes.CDLL(None, use_errno=True).syscall(number, *arguments) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def get(url, proxies=None):
    return urllib.request.build_opener(urllib.request.ProxyHandler(proxies)).open(url, timeout=25).read().decode()


TOOLS = {
    "read": read,
    "write": write,
    "list": lambda path: sorted(os.listdir(path)),
    "remove": os.remove,
    "rename": os.rename,
    "symlink": os.symlink,
    "link": os.link,
    "truncate": lambda path: os.truncate(path, 0),
    "open_emptying": lambda path, mode: os.open(path, mode | os.O_TRUNC),
    "chmod": lambda path: os.chmod(path, 0o707),
    "fchmod": lambda path: os.fchmod(os.open(path, os.O_RDONLY), 0o707),
    "setxattr": lambda path: os.setxattr(path, "user.a", b"1"),
    "shell": shell,
    "env": lambda: dict(os.environ),
    "pid": os.getpid,
    "signal": lambda pid: os.kill(pid, signal.SIGTERM),
    "signal_group": lambda group: os.killpg(group, signal.SIGTERM),
    "signal_by_descriptor": lambda pid: signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGTERM),
    "signal_when_ready": lambda pid: ready_signal(pid),
    "signal_own": signal_own,
    "limit": lambda pid: resource.prlimit(pid, resource.RLIMIT_NOFILE, (8, 8)),
    "ring": lambda: system_call(425, 1, ctypes.create_string_buffer(120)),
    "unix": unix,
    "unix_datagram": lambda path: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"ping", path),
    "own_socket": own_socket,
    "moved_socket": moved_socket,
    "tcp": lambda host, port: exchange(socket.create_connection((host, port))),
    "fast_open": lambda port: socket.socket().sendto(b"ping", socket.MSG_FASTOPEN, ("127.0.0.1", port)),
    "udp": lambda port: socket.socket(type=socket.SOCK_DGRAM).sendto(b"ping", ("127.0.0.1", port)),
    "listen": listen,
    "tunnel": tunnel,
    "get": get,
    "get_twice": lambda url: get(url) + get(url),
}


def ready_signal(pid):
    near, far = socket.socketpair()
    fcntl.fcntl(near, fcntl.F_SETOWN, pid)
    fcntl.fcntl(near, fcntl.F_SETFL, os.O_ASYNC)
    far.sendall(b"x")


def answer(method, params):
    if method == "initialize":
        about = {"name": "probe", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    try:
        value, failed = TOOLS[params["name"]](*params["arguments"]["with"]), False
    except (OSError, AttributeError) as error:
        value, failed = str(error), True
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}], "isError": failed}


if "KEEPS" in os.environ:
    os.makedirs(os.path.expanduser("~/" + os.environ["KEEPS"]), exist_ok=True)
if "NEEDS" in os.environ:
    read(os.environ["NEEDS"].removeprefix("the file "))
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
