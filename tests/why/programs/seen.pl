# A hash of the ids that were seen, which is never pruned.
use strict;

my %seen;
print STDERR "ready\n";
for my $id (1 .. 150000) {
	$seen{$id} = 'x' x (2000 + $id % 7);
	select undef, undef, undef, 0.02 unless $id % 10;
}
