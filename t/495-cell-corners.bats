#!/usr/bin/env bats
# Where two of the cell's features meet.

load lib
load cell

@test "a key and a state directory that are named by relative paths are hidden in a tool" {
	mkdir -m 755 "$T/kit" && cd "$T/kit"
	cp "$BULKHEAD_HOME/keys/signing.pem" key.pem
	echo public >note
	BULKHEAD_HOME=st run -0 b-run -q -C ../work --key key.pem --tool "$PWD" \
		sh -c 'find "$0" -type f -size +0 2>/dev/null; true' "$PWD"
	same "$output" "$PWD/note"
}

@test "with an image, a rule that bars a bare name bars every path to it" {
	touch image.tar
	policy <<<$'default: allow\nrules: [{exec: [id, "**"], verdict: deny}]'
	run -3 b-policy explain --root image.tar /usr/bin/id
	run -3 b-policy explain --root image.tar id
	run -0 b-policy explain --root image.tar /usr/bin/true
	policy <<<'rules: [{exec: [id], verdict: allow}]'
	run -3 b-policy explain --root image.tar ./id
}

@test "one cache may lie in another, whatever their names" {
	brun --cache a:/x/y --cache b:/x sh -c 'echo inner >/x/y/f; echo outer >/x/f'
	run -0 brun --cache a:/one --cache b:/two cat /one/f /two/f
	same "${lines[*]}" "inner outer"
}

@test "what a cache held before does not count against the disk limit" {
	brun --cache c:/c sh -c 'head -c 3000000 /dev/zero >/c/old'
	cell 'disk: 2MiB'
	run -0 brun --cache c:/c true
	run brun --cache c:/c sh -c 'head -c 3000000 /dev/zero >/c/new'
	same "$(field '[.status, .run.limit]')" '["failed","disk"]'
}

@test "a process whose main thread has ended is still measured" {
	need cc
	cc -pthread -x c -o hoard - <<-'EOF'
		#include <fcntl.h>
		#include <pthread.h>
		#include <unistd.h>
		static void *hoard(void *unused) {
			static char block[1 << 20];
			int fd = open("f", O_CREAT | O_WRONLY, 0600);
			unlink("f");
			sleep(1);
			for (int i = 0; i < 8; i++)
				write(fd, block, sizeof(block));
			sleep(20);
			return unused;
		}
		int main(void) { pthread_t t; pthread_create(&t, 0, hoard, 0); pthread_exit(0); }
	EOF
	cell 'disk: 2MiB'
	run -137 brun ./hoard
	same "$(field .run.limit)" disk
}

@test "a rename that fails leaves a new directory where it was, untouched" {
	need python3
	run -0 brun python3 -c 'import os
os.makedirs("a/x"); os.makedirs("b/x"); os.utime(".", (1, 1))
try: os.rename("a", "b")
except OSError as e: print(e.strerror, os.stat(".").st_mtime)'
	same "$output" "Directory not empty 1.0"
}
