#!/usr/bin/env bats
# Real programs, as the system installed them, at real work in a cell.

load lib

# bats test_tags=user
@test "bulkhead builds itself in a cell, and what it built runs" {
	need cc make
	cp -R "$TOP"/{Makefile,configure,cmd,common} .
	(cd "$TOP" && cp --parents t/rules.mk contrib/dist/rules.mk "$OLDPWD")
	brun --out build/bin sh -ec 'CFLAGS=-O0 ./configure; make -s -j2 CFLAGS=-O0'
	same "$(field .verified.seal)" held
	same "$(ls build build/bin)" "$(printf 'build:\nbin\n\nbuild/bin:\n' && ls cmd)"
	same "$(field '.run.outputs.declared.list[] | .sha256 + "  " + .path')" \
		"$(sha256sum build/bin/*)"
	mkdir "$T/small"
	run -0 build/bin/b-run -q -C "$T/small" -o "$T/receipt" echo again
	same "$output" again
	same "$(field .verified.seal)" held
}

@test "a Python unittest suite passes, and fails" {
	need /usr/bin/python3
	cat >test_system.py <<-'END'
		import getpass, mimetypes, multiprocessing, os, socket, sqlite3, subprocess
		import tempfile, unittest

		class System(unittest.TestCase):
		    def test_answer(self):
		        with open("answer") as f:
		            self.assertEqual(f.read(), "42\n")

		    def test_processes(self):
		        with multiprocessing.Pool(2) as pool:
		            self.assertEqual(pool.map(abs, [-1, -2]), [1, 2])
		        self.assertEqual(subprocess.check_output(["echo", "hi"]), b"hi\n")

		    def test_loopback(self):
		        with socket.create_server(("localhost", 0)) as server:
		            with socket.create_connection(server.getsockname()) as client:
		                client.sendall(b"x")
		                with server.accept()[0] as peer:
		                    self.assertEqual(peer.recv(1), b"x")

		    def test_database(self):
		        with tempfile.TemporaryDirectory(dir=".") as d:
		            db = sqlite3.connect(os.path.join(d, "db"))
		            db.executescript("pragma journal_mode=wal; create table t as select 7")
		            self.assertEqual(db.execute("select * from t").fetchall(), [(7,)])
		            db.close()

		    def test_names(self):
		        self.assertEqual(getpass.getuser(), "cell")
		        self.assertEqual(mimetypes.guess_type("a.html")[0], "text/html")
		        self.assertRegex(socket.gethostbyname(socket.gethostname()), r"^127\.")
	END
	echo 42 >answer
	run -0 brun /usr/bin/python3 -m unittest
	holds "$output" "Ran 5 tests"
	same "${lines[-1]}" OK
	echo 41 >answer
	run -1 brun /usr/bin/python3 -m unittest
	same "${lines[-1]}" "FAILED (failures=1)"
	same "$(ls)" $'answer\ntest_system.py'
}

@test "a Node script uses files, a child, a worker and a loopback server" {
	need /usr/bin/node
	cat >script.js <<-'END'
		const fs = require("fs/promises"), http = require("http");
		const { once } = require("events"), { execSync } = require("child_process");
		const { Worker } = require("worker_threads");

		(async () => {
		  const server = http.createServer((_, reply) => reply.end(execSync("cat input")));
		  await once(server.listen(0, "127.0.0.1"), "listening");
		  const { port } = server.address();
		  const asked = http.get({ host: "127.0.0.1", port, agent: false });
		  const [reply] = await once(asked, "response"), [body] = await once(reply, "data");
		  const code = "require('worker_threads').parentPort.postMessage(6 * 7)";
		  const [answer] = await once(new Worker(code, { eval: true }), "message");
		  await fs.writeFile("output", `${body} ${answer}`);
		  server.close();
		})();
	END
	printf served >input
	run -0 brun --out output /usr/bin/node script.js
	same "$output" ""
	same "$(cat output)" "served 42"
}

repository() {
	need /usr/bin/git
	mkdir src
	echo one | tee src/kept src/edited >gone
	ln -s src/kept link
	install -m 755 /dev/null tool
	git init -q -b trunk
	git add .
	git -c user.name=test -c user.email=test@example.org commit -qm first
}

@test "git status says what it says outside" {
	repository
	run -0 brun git status --porcelain
	same "$output" ""
	echo two | tee src/edited >new
	rm gone
	run -0 brun git status --porcelain
	same "$output" $' D gone\n M src/edited\n?? new'
}

@test "git commit works, and reaches the user's history only if the policy says so" {
	repository
	local script='echo two >src/edited; git commit -qam second; git log --format=%s'
	run -0 brun sh -ec "$script"
	same "$output" $'second\nfirst'
	same "$(git log --format=%s)" first
	policy <<<$'default: allow\nexport: {unprotect: [.git]}'
	brun --apply sh -ec "$script"
	same "$(git log --format=%s)" $'second\nfirst'
	same "$(git status --porcelain)" ""
	git fsck --strict
}

@test "cc and awk are found by those names" {
	need cc awk
	printf '#include <stdio.h>\nint main(void) { puts("6 7"); }\n' >main.c
	run -0 brun --out app sh -ec 'cc -o app main.c; ./app | awk "{ print \$1 * \$2 }"'
	same "$output" 42
	same "$(./app)" "6 7"
}
