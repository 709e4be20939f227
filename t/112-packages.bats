#!/usr/bin/env bats
# make dist, make verifier and what packagers rely on. "make distcheck" has the slow checks.
# bats file_tags=user

load lib

setup() {
	common_setup
	cp -a "$TOP"/{.ci,.clang-format,.clang-tidy,.gitignore,.shellcheckrc,COPYING,README} .
	cp -a "$TOP"/{Makefile,configure} .
	ln -s "$TOP"/{cmd,common,contrib,firmware,man,policy-examples,t} .
	NAME=bulkhead-$(b-run --version | awk '{ print $NF }')
	TARBALL=build/$NAME.tar.gz
}

# make dist, with the programs that are built already.
dist() {
	mkdir -p build
	ln -sfn "$TOP/build/bin" build/bin
	make -s -o all dist
}

is_static() {
	[[ $(readelf -l "$1") != *INTERP* ]]
}

@test "make dist leaves a receipt for its tarball, which makes itself again without git" {
	need git
	# Of the large folders, a part is enough.
	rm cmd common contrib firmware man policy-examples t
	(cd "$TOP" && cp -a --parents cmd/b-verify/posix common/base contrib/{debian,dist} firmware \
		man/b-run.1 policy-examples t/samples/signed-v1 "$T/work" &&
		find t -name '*.mk' -exec cp --parents -t "$T/work" {} +)
	git init -q
	git add .
	touch cmd/untracked
	dist
	run -0 b-verify --require "subject=$TARBALL" --require seal=held "$TARBALL.receipt"
	same "$(tar -tzf "$TARBALL")" "$(git ls-files | sed "s,^,$NAME/,")"
	same "$(tar -tvzf "$TARBALL" | cut -d' ' -f1,2 | sort -u)" $'-rw-r--r-- 0/0\n-rwxr-xr-x 0/0'

	mkdir "$T/else where"
	(umask 077 && tar -xmzf "$TARBALL" -C "$T/else where")
	cd "$T/else where/$NAME"
	mkdir t/__pycache__
	touch config.log t/__pycache__/left.pyc
	TZ=Asia/Tokyo dist
	cmp "$TARBALL" "$T/work/$TARBALL"

	echo >>"$TARBALL"
	run -4 b-verify --require "subject=$TARBALL" "$TARBALL.receipt"
}

@test "make dist leaves no tarball if the cell is refused" {
	mkdir build
	touch "$TARBALL"
	policy <<<'default: deny'
	run -2 dist
	holds "$output" 'Error 126'
	[ ! -e "$TARBALL" ]
}

@test "without git, the tarball still takes every entry of the top level" {
	need git
	[ -e "$TOP/.git" ] || skip 'needs a clone'
	for entry in $(git -c safe.directory='*' -C "$TOP" ls-files | cut -d/ -f1 | uniq); do
		grep -A1 '^	find ' contrib/dist/tarball | grep -qwF -- "$entry"
	done
}

@test "the Debian package has this version, and depends on all that the quickstart installs" {
	holds "$(head -n 1 contrib/debian/changelog)" "bulkhead (${NAME#bulkhead-}-"
	same "$(sed -n '/^Build-Depends/,/^[A-Z]/s/^ \([^ :,]*\).*/\1/p' contrib/debian/control |
		grep -vx debhelper-compat | sort)" \
		"$(sed -n "/^BUILD_PACKAGES=/,/'$/p" contrib/quickstart | grep -o '[a-z][-a-z0-9]*' |
			grep -vx 'gcc\|make\|libc6-dev' | sort)"
}

@test "under --dynamic, b-guest and b-file stay static" {
	need readelf
	./configure --dynamic
	mkdir build
	cp -a "$TOP"/build/{gen,obj,libcommon.a} build
	make -s -o config.mk build/bin/b-{guest,file,seal}
	is_static build/bin/b-guest
	is_static build/bin/b-file
	run -1 is_static build/bin/b-seal
}

@test "with no static libraries, --dynamic works, and says what that costs" {
	printf '#!/bin/sh\ncase "$*" in *-static*) exit 1 ;; *-dumpmachine) cc "$@" ;; esac\n' >"$T/cc"
	chmod +x "$T/cc"
	run -0 ./configure --dynamic CC="$T/cc"
	holds "$output" 'so b-vm will run nothing'
	lacks "$(cat config.mk)" GUEST_LIBS
}

@test "a cross-build makes the filters here, for the other processor" {
	case $(uname -m) in
	x86_64) other=aarch64 ours=0xc000003e theirs=0xc00000b7 ;;
	aarch64) other=x86_64 ours=0xc00000b7 theirs=0xc000003e ;;
	*) skip 'needs x86-64 or arm64' ;;
	esac
	# Compilers that make nothing, so whatever runs was made by another.
	for cpu in $other s390x; do
		printf '#!/bin/sh\necho %s-linux-gnu\n' "$cpu" >"$T/$cpu-linux-gnu-gcc"
		chmod +x "$T/$cpu-linux-gnu-gcc"
	done
	PATH=$T:$PATH
	./configure --host="$other-linux-gnu" CFLAGS_FOR_BUILD=-O0
	make -s build/gen/filters.h
	same "$(grep -c "$theirs" build/gen/filters.h) $(grep -c "$ours" build/gen/filters.h)" '2 0'
	rm build/gen/filters.h
	run -2 make -s build/gen/filters.h CC=s390x-linux-gnu-gcc
	holds "$output" 's390x: cross-builds go only between x86_64 and aarch64'
	[ ! -e build/gen/filters.h ]
}

@test "an object is the same wherever it is built" {
	cp "$TOP/config.mk" .
	make -s build/obj/common/base/buf.o
	cmp {.,"$TOP"}/build/obj/common/base/buf.o
}

@test "make verifier needs no configure, calls nothing of Linux's, and verifies" {
	need nm
	make -s -j2 install-verifier CFLAGS=-O0 WERROR=-Werror PREFIX="$T/v"
	same "$(ls build) $(ls "$T/v/bin")" 'verifier b-verify'

	# Less the libraries' names, and those that the compiler and the C library bring in.
	same "$(nm -Du "$T/v/bin/b-verify" | sed 's/.* //; s/@.*//; s/^__\(.*printf\|mem.*\)_chk$/\1/' |
		grep -Ev '^(br_|crypto_|decaf_|nettle_|SHA256_|sodium_|yajl_|_ITM_|__(ctype_|cxa_|stack_chk_))' |
		grep -Evx '__(errno_location|gmon_start__|libc_start_main)' |
		grep -vxFf <(grep -v '^#' t/portable.txt | tr -s ' ' '\n'))" ''
	mapfile -t sources < <(find build/verifier -name '*.d' -exec cat {} + |
		grep -oE '(cmd|common)/[^ :]*\.[ch]\b' | sort -u)
	holds "${sources[*]}" common/base/file.h
	same "$(sed -n 's/^#include <\(.*\)>.*/\1/p' "${sources[@]}" | sort -u |
		grep -Ev '^(bearssl\.h|sodium\.h|decaf/|nettle/|openssl/|yajl/)' |
		grep -vxFf <(tr -s ' ' '\n' <t/portable.txt))" ''
	same "$(grep -nE '\b(O_PATH|O_TMPFILE|AT_EMPTY_PATH|CLOCK_BOOTTIME|MADV_)|"/(proc|sys)/' \
		"${sources[@]}")" ''

	key=t/samples/v1/test-only.pub
	for file in t/samples/{v1/receipt.json,v1/bundle.tar,range-v1/proved.json,suite-v1/bundle.tar}; do
		run -0 "$T/v/bin/b-verify" -k $key "$file"
		same "$output" "$(b-verify -k $key "$file")"
	done
	run -0 "$T/v/bin/b-verify" -k $key < <(cat t/samples/v1/bundle.tar)
	run -6 "$T/v/bin/b-verify" t/samples/v1/receipt.json
	mkdir "$T/empty"
	brun -C "$T/empty" --task one true
	run -0 "$T/v/bin/b-verify" --ledger "$BULKHEAD_HOME/ledger" --require first-attempt "$T/receipt"
}
