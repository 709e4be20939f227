/* What the harnesses share. See t/fuzz/README. */
#pragma once

#include <fcntl.h>

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/crypto/trust.h"
#include "common/json/json.h"

/* Each harness defines this. No byte may be read beyond the input. */
void fuzz(struct arena *, struct str input);

#define MUST(property) ((property) ? (void)0 : broken(__FILE__, __LINE__, #property))
_Noreturn void broken(const char *file, int line, const char *property);

/* A copy with nothing after it, not even a NUL. */
struct str exact(struct arena *, struct str);
/* Take what comes before the next form feed, or else all that is left. */
struct str take_field(struct arena *, struct str *rest);
/* Take at most so many bytes. */
struct str take_bytes_from(struct arena *, struct str *rest, size_t most);
/* Take the first byte, or give 0. */
unsigned take_byte(struct str *rest);

/* Each holds these bytes until the next call of either. The descriptor stays ours. */
int input_fd(struct str);
const char *input_path(struct str);
/* A folder that was emptied by this call. */
int scratch(void);
const char *scratch_path(void);
void scratch_put(int dir, const char *path, struct str content);
/* The ledger of a state directory. */
struct ledger;
void scratch_ledger_open(struct ledger *, int dir);
void scratch_ledger_close(struct ledger *);
/* Empty the folder, and make it the state directory. */
struct store;
void scratch_store_open(struct store *);
void scratch_store_close(struct store *);

/* Our signatures, the samples' and those of one witness are trusted. */
const struct signing_key *test_key(void);
const struct trust *test_trust(void);

/* It gives the same value when it is read back. */
void must_round_trip(struct arena *, const struct json *);
/* It is UTF-8, and can't steer a terminal. */
void must_be_harmless(struct str);
/* A copy in which each tar header has the right checksum, unless its own starts with "!". */
struct str tar_mended(struct arena *, struct str);
