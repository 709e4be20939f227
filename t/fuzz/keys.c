/* Files of keys: trust files, PEM, certificates, verifier keys, and a witness's list of logs. */
#include <stdlib.h>

#include "cmd/b-witness/logs.h"
#include "common/crypto/certificate.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	const char *path = input_path(input);
	AUTO_BUF struct buf text = { 0 };
	struct trust trust = { 0 };
	struct logs logs = { 0 };
	struct signing_key key;
	struct certificate c;
	struct signer signer;
	struct vkey v, again;

	trust_add_file(&trust, path);
	trust_add_own_file(&trust, path);
	trust_add_witnesses(&trust, path);
	if (key_load(&key, path))
		certificate_fits(&key, path);
	if (certificate_parse(input, &c))
		trust_certified(test_trust(), input, &signer);
	if (vkey_parse(input, &v)) {
		vkey_write(&text, str(v.name), v.type, &v.key);
		MUST(vkey_parse(buf_str(&text), &again) && key_eq(&v.key, &again.key));
	}
	logs_add(&logs, path);
	for (size_t i = 0; i < logs.n; i++)
		free(logs.all[i].trust.keys);
	free(logs.all);
	free(trust.keys);
	free(trust.witnesses);
}
