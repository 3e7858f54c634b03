#include "analysis/replacement.h"

#include <glib.h>
#include <math.h>

/* New blocks are laid out otherwise than the old, so sizes that match may differ by this share. */
#define TOLERANCE 0.2

static bool matches(double bytes, double other_bytes)
{
	return fabs(bytes - other_bytes) <= TOLERANCE * MAX(bytes, other_bytes);
}

void replacement_correct(replacement whole, block_ages ages, trend *found)
{
	double loss = whole.old_loss_bytes, gain = found->gained_bytes;
	if (!trend_is_rising(*found) || whole.new_gain_bytes <= 0 ||
	    loss <= TOLERANCE * whole.new_gain_bytes)
		return;
	/* Most of this gain is not in blocks, as where a function starts threads. */
	if (ages == BLOCKS_NEW && gain > 2 * (whole.new_gain_bytes + loss))
		return;
	double net = MAX(whole.new_gain_bytes - loss, 0);
	bool has_net_gain = net > TOLERANCE * whole.new_gain_bytes;
	bool is_net_gain = gain > net / 2 && gain < (1 + TOLERANCE) * net;
	if (ages == BLOCKS_OLD) {
		/* Together they fell, so this row only took over from another. */
		*found = (trend){ .verdict = TREND_LEVELS_OFF };
	} else if (ages == BLOCKS_NEW &&
		   (gain > 2 * net || (matches(gain, loss) && !is_net_gain))) {
		*found = (trend){ .verdict = TREND_LEVELS_OFF,
				  .gained_bytes = gain * net / whole.new_gain_bytes,
				  .replaced_bytes = MIN(gain, loss) };
	} else if (!has_net_gain || (ages == BLOCKS_NEW && gain < 2 * loss &&
				     (!is_net_gain || matches(gain, loss)))) {
		found->verdict = TREND_UNSETTLED;
	}
}
