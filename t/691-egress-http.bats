#!/usr/bin/env bats
# The broker and what is not plain HTTP: ambiguous framing, and its bounds.

load lib
load world

# raw [FLAG...] TEXT: send it to the broker, with printf's escapes, and print all that comes back.
raw() {
	printf '%b' "${*: -1}" >request
	nrun --allow-host a.test --allow-host a.test:7001 "${@:1:$#-1}" python3 -c '
import socket, sys
s = socket.create_connection(("127.0.0.1", 3128))
s.sendall(open("request", "rb").read())
s.shutdown(socket.SHUT_WR)
sys.stdout.buffer.write(s.makefile("rb").read())'
}

@test "a request whose framing could be read two ways is refused" {
	start='POST http://a.test/ HTTP/1.1\r\nHost: a.test\r\n'
	for rest in 'Content-Length: 1\r\nContent-Length: 2\r\n\r\nab' \
		'Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n' \
		'Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n' 'Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n' \
		'Content-Length: +1\r\n\r\na' 'A: b\r\n c\r\n\r\n' 'A: b\nContent-Length: 1\r\n\r\na' ': b\r\n\r\n' 'Host: b.test\r\n\r\n' \
		'Transfer-Encoding: chunked\r\n\r\nzz\r\n' 'A: b\0c\r\n\r\n' 'Content-Length: 5\r\n\r\nab'; do
		holds "$rest $(raw "$start$rest" 2>/dev/null | head -n 1)" "$rest HTTP/1.1 400 bulkhead:"
		same "$(calls '[.outcome, .rule]')" '["refused","http"]'
	done
	for line in 'GET http://me@a.test/' 'GET ftp://a.test/' 'TRACE http://a.test/' 'GET /' 'CONNECT a.test'; do
		holds "$(raw "$line HTTP/1.1\r\nHost: a.test\r\n\r\n" 2>/dev/null)" "HTTP/1.1 4"
	done
	same "$(heard .)" ""
}

@test "pipelined requests are each judged, and what is for the proxy stays there" {
	run raw 'GET http://a.test/1 HTTP/1.1\r\nHost: x\r\nProxy-Authorization: a\r\nUpgrade: h2c\r\nConnection: Upgrade\r\n\r\nGET http://a.test/2 HTTP/1.1\r\nHost: x\r\n\r\nGET http://b.test/3 HTTP/1.1\r\nHost: a.test\r\n\r\n'
	same "$(calls .outcome) $(heard '[.target, (.headers | keys)]')" \
		'allowed allowed refused ["/1",["connection","host"]] ["/2",["connection","host"]]'
}

@test "an answer whose framing is ambiguous is not passed on, and an honest one of any kind is" {
	ok=http://a.test:7001/HTTP/1.1%20200%20OK%0D%0A
	for rest in Content-Length:1%0D%0AContent-Length:2%0D%0A%0D%0Aab Content-Length:1%0A%0Aa \
		Content-Length:1%0D%0ATransfer-Encoding:chunked%0D%0A%0D%0A0%0D%0A%0D%0A; do
		run -22 nrun --allow-host a.test:7001 curl -fsS "$ok$rest"
		holds "$(calls .reason)" "its answer can't be read"
	done
	run -0 nrun --allow-host a.test:7001 curl -fsS "$ok%0D%0Ato-the-end" "${ok}Transfer-Encoding:chunked%0D%0A%0D%0A1%0D%0A+%0D%0A0%0D%0A%0D%0A" \
		"${ok/200/103}%0D%0AHTTP/1.1%20200%20OK%0D%0AContent-Length:4%0D%0A%0D%0Alate" "${ok/200/204}%0D%0A"
	same "$output" to-the-end+late
}

@test "limit: a head may have 64 KiB" {
	holds "$(raw "GET http://a.test/ HTTP/1.1\r\nHost: a\r\nA: $(printf '%060000d' 0)\r\n\r\n")" "HTTP/1.1 200"
	holds "$(raw "GET http://a.test/ HTTP/1.1\r\nHost: a\r\nA: $(printf '%066000d' 0)\r\n\r\n" 2>&1)" "HTTP/1.1 431"
}

@test "limit: connections, and the time that one may be idle or slow" {
	egress <<<$'  hosts: [a.test, "a.test:7000"]\n  connections: 3\n  idle: 0.5s'
	run -0 nrun python3 -c '
import socket
def begin(text):
    s = socket.create_connection(("127.0.0.1", 3128))
    s.sendall(text)
    return s.makefile("rb")
held = [begin(b"CONNECT a.test:7000 HTTP/1.1\r\nHost: a\r\n\r\n") for _ in range(3)]
print(*[f.readline().split()[1].decode() for f in held], begin(b"GET").readline().split()[1].decode())
print(*[f.read().split()[0].decode() for f in held], begin(b"GET http://a.test/ HT").read().split()[1].decode())'
	holds "$output" $'200 200 200 503\nhello hello hello 408'
	holds "$(calls .reason)" "idle for longer than egress.idle"
}

@test "500 connections at once are all served" {
	run -0 nrun --allow-host 203.0.113.10:7000 python3 -c '
import socket
all = [socket.create_connection(("127.0.0.1", 3128)) for _ in range(500)]
for s in all:
    s.sendall(b"CONNECT 203.0.113.10:7000 HTTP/1.1\r\nHost: a\r\n\r\n")
print(sum(next(line for line in s.makefile() if line.islower()) == "hello\n" for s in all))'
	same "$output $(field '[.verified.seal, .run.egress.calls]')" '500 ["mediated",500]'
}

@test "a policy's hosts are read as people write them, and a wrong one names its line" {
	egress <<<'  hosts: [Example.COM., {HOST: "[::1]:8080", Trust: TRUSTED, methods: get, internal: yes, labels: []}]'
	same "$(b-policy egress | jq -c '.egress.hosts')" \
		'[{"host":"example.com","rule":"line 4","trust":"conditional"},{"host":"[::1]:8080","internal":true,"labels":[],"methods":["GET"],"rule":"line 4","trust":"trusted"}]'
	while IFS='|' read -r setting complaint; do
		egress <<<"  $setting"
		run -2 b-policy check
		holds "$output" "policy.yaml:4: "
		holds "$output" "$complaint"
	done <<-'EOF'
		hosts: ["https://a.test"]|not a URL
		hosts: [{trust: trusted}]|"host" is missing
		hosts: [{host: a.test, trust: maybe}]|conditional, trusted or denied
		hosts: [{host: a.test, path: /a}]|paths
		hosts: [{host: a.test, paths: docs}]|not a URL's path
		hosts: [{host: a.test, methods: []}]|would match nothing
		secrets: [a-b]|a secret's name is a variable's
		proxy: http://me:pw@proxy:3128|a password goes in https_proxy
	EOF
}
