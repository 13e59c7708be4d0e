#!/usr/bin/env perl
# Usher's bridge: an MCP server on stdin and stdout that passes every byte on to an Usher somewhere else.
#
#   USHER_TOKEN=... perl bridge.pl [--to SOCKET|HOST:PORT] [--server NAME | --mode meta|direct]
#
# Without --to it uses usher.sock in its own folder. It needs only what Debian's perl-base has.
use strict;
use warnings;
use Getopt::Long;
use IO::Socket::INET;
use IO::Socket::UNIX;

sub fail { print STDERR "usher: @_\n"; exit 1 }
sub escaped { $_[0] =~ s/([^A-Za-z0-9_.-])/sprintf("%%%02X", ord $1)/ger }

sub copy {
    my ($from, $into) = @_;
    while (sysread $from, my $bytes, 1 << 16) {
        substr($bytes, 0, syswrite($into, $bytes) // return) = "" while length $bytes;
    }
}

my ($to, $server, $mode) = ($0 =~ s{[^/]*$}{usher.sock}r);
GetOptions("to=s" => \$to, "server=s" => \$server, "mode=s" => \$mode) && !@ARGV
    or fail "the bridge takes --to SOCKET or HOST:PORT, and --server NAME or --mode meta|direct.";
my ($token) = ($ENV{USHER_TOKEN} // "") =~ /^\s*(\w+)\s*$/
    or fail "set USHER_TOKEN to a token from `usher token add`.";
my $usher = $to =~ m{^[^/]+:\d+$} ? IO::Socket::INET->new($to) : IO::Socket::UNIX->new($to);
$usher or fail "nothing answers at $to: $!. Switch serving on in the Usher app, or run `usher serve --socket`.";
setsockopt $usher, Socket::IPPROTO_TCP(), Socket::TCP_NODELAY(), 1 if $usher->isa("IO::Socket::INET");

$SIG{PIPE} = "IGNORE";
my $path = "/mcp" . (defined $server ? "/" . escaped($server) : defined $mode ? "?mode=" . escaped($mode) : "");
syswrite $usher, "GET $path HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer $token\r\n"
    . "Connection: upgrade\r\nUpgrade: mcp-lines\r\n\r\n";
# A byte at a time, so that nothing after the head is taken.
my $head = "";
sysread $usher, $head, 1, length $head or fail "Usher at $to hung up." until $head =~ /\r\n\r\n\z/;
if ($head !~ m{^HTTP/1\.1 101}) {
    read $usher, my $body, ($head =~ /^content-length: (\d+)/mi)[0] // 0;
    my ($why) = $body =~ /"message":"((?:[^"\\]|\\.)*)"/;
    fail defined $why ? $why =~ s/\\(.)/$1/gr : "what answers at $to is not Usher.";
}

# A process for each direction, so that neither waits for the other.
my $sender = fork // fail "cannot start the bridge: $!";
if ($sender == 0) {
    close STDOUT;
    copy(\*STDIN, $usher);
    shutdown $usher, 1;
    exit;
}
copy($usher, \*STDOUT);
kill "TERM", $sender;
