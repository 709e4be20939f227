/* What hardware signs, as text and as the bytes in the armor; and an approver's key. */
#include "common/approval/assertion.h"
#include "common/base/codec.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	static const char *const labels[] = { "SSH SIGNATURE", "BULKHEAD TOKEN SIGNATURE" };
	struct digest challenge = { 0 };
	struct approver_key key, again;
	struct assertion a;
	struct str comment;

	assertion_check(arena, input, challenge, &a);
	for (size_t i = 0; i < LEN(labels); i++) {
		AUTO_BUF struct buf text = { 0 };

		armor_put(&text, labels[i], input, 70);
		assertion_check(arena, buf_str(&text), challenge, &a);
	}
	sshsig_check(arena, input, APPROVAL_NAMESPACE, str(""), &a);
	if (approver_key_parse(input, &key) || approver_line_parse(arena, input, &key, &comment))
		MUST(
		    approver_line_parse(arena, str(approver_line(arena, &key)), &again, &comment) &&
		    streq(key.id, again.id));
}
