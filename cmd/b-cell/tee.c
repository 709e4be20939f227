/* Devices of trusted execution environments. They are only looked at: none is ever opened. */
#include <fnmatch.h>
#include <stdlib.h>

#include "cmd/b-cell/local.h"
#include "common/base/dir.h"
#include "common/base/text.h"

static const struct {
	const char *dir, *glob, *kind;
	mode_t type;
} known[] = {
	{ "/dev", "sev-guest", "AMD SEV-SNP guest", S_IFCHR },
	{ "/dev", "sev", "AMD SEV host", S_IFCHR },
	{ "/dev", "tdx[_-]guest", "Intel TDX guest", S_IFCHR },
	{ "/dev", "tdx-attest", "Intel TDX guest", S_IFCHR },
	{ "/dev", "sgx_*", "Intel SGX", S_IFCHR },
	{ "/dev", "isgx", "Intel SGX", S_IFCHR },
	{ "/dev/sgx", "enclave", "Intel SGX", S_IFCHR },
	{ "/dev", "nsm", "AWS Nitro enclave", S_IFCHR },
	{ "/dev", "nitro_enclaves", "AWS Nitro host", S_IFCHR },
	{ "/dev", "tee[0-9]*", "TEE driver, such as OP-TEE", S_IFCHR },
	{ "/dev", "teepriv[0-9]*", "TEE driver, such as OP-TEE", S_IFCHR },
	{ "/dev", "uv", "IBM Secure Execution", S_IFCHR },
	{ "/sys/kernel/config", "tsm", "configfs attestation reports", S_IFDIR },
};

void
tee_find(struct json *tee)
{
	struct json *devices = json_set_new(tee, "devices", JSON_ARRAY);
	struct stat st;

	json_set_bool(tee, "attested", false);
	for (size_t i = 0; i < LEN(known); i++) {
		struct dirent **names = NULL;
		int count = scandir(known[i].dir, &names, NULL, alphasort);

		for (int n = 0; n < count; free(names[n++])) {
			if (fnmatch(known[i].glob, names[n]->d_name, 0) != 0)
				continue;

			const char *path =
			    arena_printf(tee->arena, "%s/%s", known[i].dir, names[n]->d_name);
			if (stat(path, &st) < 0 || (st.st_mode & S_IFMT) != known[i].type)
				continue;

			struct json *device = json_push(devices, json_new(tee->arena, JSON_OBJECT));
			json_set_text(device, "path", path);
			json_set_text(device, "kind", known[i].kind);
		}
		free(names);
	}
}

void
tee_write(struct buf *out, const struct json *tee)
{
	const struct json *devices = json_get(tee, "devices");

	buf_puts(out,
	    devices->n ? "TEE devices were found. None is used, and nothing is attested.\n"
	               : "No TEE device was found. Nothing is attested.\n");
	for (size_t i = 0; i < devices->n; i++) {
		buf_puts(out, "    ");
		text_escape(
		    out, json_to_bytes(tee->arena, json_get(json_item(devices, i), "path")));
		buf_printf(out, " (%s)\n", json_text_at(json_item(devices, i), "kind"));
	}
}
