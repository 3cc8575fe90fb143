package redact

import (
	"strings"
	"testing"
)

var withSecrets = map[string]string{
	"BGP":                  " neighbor 10.0.0.1 password S3CR3T",
	"BGP, a phrase":        "neighbor swp1 password is not S3CR3T",
	"BGP, in its blocks":   "router bgp 1 > neighbor F password S3CR3T",
	"BGP, echoed":          "line 7: % Unknown command[4]: neighbor F  password S3CR3T\r\nnext",
	"BGP, quoted":          `vtysh said "exit\n neighbor F password S3CR3T\n"`,
	"OSPF":                 " ip ospf authentication-key S3CR3T",
	"OSPF MD5":             " ip ospf message-digest-key 1 md5 S3CR3T",
	"OSPF virtual link":    " area 1 virtual-link 10.0.0.1 message-digest-key 1 md5 S3CR3T",
	"OSPFv3":               " ipv6 ospf6 authentication key-id 1 hash-algo hmac-sha-256 key S3CR3T",
	"IS-IS":                " isis password md5 S3CR3T",
	"IS-IS area":           " area-password clear S3CR3T authenticate snp validate",
	"RIP":                  " ip rip authentication string S3CR3T",
	"NHRP":                 " ip nhrp authentication S3CR3T",
	"PCEP":                 "    tcp-md5-auth S3CR3T",
	"key chain":            "key chain K > key 1 > key-string S3CR3T",
	"login":                "password S3CR3T",
	"login, hashed":        "password 8 S3CR3T",
	"enable":               "enable password S3CR3T",
	"enable secret":        "enable secret 5 S3CR3T",
	"after a sentence":     "password authentication failed; password S3CR3T",
	"SNMP":                 "snmp-server community S3CR3T ro",
	"SNMP user":            "snmp-server user u g v3 auth sha S3CR3T",
	"snmpd":                "rocommunity S3CR3T default",
	"TACACS":               "tacacs-server host 10.0.0.1 key 7 S3CR3T",
	"RPKI":                 " rpki cache 10.0.0.9 22 rtr /etc/S3CR3T /etc/known preference 1",
	"Junos set":            `set protocols bgp group G authentication-key "S3CR3T"`,
	"Junos SNMP":           "set snmp community S3CR3T authorization read-only",
	"Junos XML":            "<authentication-key>S3CR3T</authentication-key>",
	"Junos cipher":         `key "$9$S3CR3T";`,
	"private key":          "-----BEGIN OPENSSH PRIVATE KEY-----\nS3CR3T\n-----END OPENSSH PRIVATE KEY-----",
	"private key, cut":     "-----BEGIN RSA PRIVATE KEY-----\nS3CR3T",
	"URL":                  "curl: (7) https://u:S3CR3T@images.example/a",
	"URL, at sign":         "ftp://u:a@S3CR3T@images.example/a",
	"URL, slash":           "https://u:a/S3CR3T@images.example/a",
	"URL, token as user":   "https://S3CR3T@images.example/a",
	"URL, signed":          `Get "https://images.example/a?X-Amz-Expires=60&X-Amz-Signature=S3CR3T": EOF`,
	"curl's user":          "curl -u admin:S3CR3T https://images.example/a",
	"header":               "curl -H 'Authorization: Bearer S3CR3T' x",
	"flag":                 "wget --http-password S3CR3T x",
	"environment variable": "API_TOKEN='a S3CR3T' fetch",
	"JSON":                 `{"password": "S3CR3T"}`,
}

// Each kind of secret is masked, and masking the result again changes nothing.
func TestSecretsAreMasked(t *testing.T) {
	for name, text := range withSecrets {
		t.Run(name, func(t *testing.T) {
			got := Text(text)
			if strings.Contains(got, "S3CR3T") || !strings.Contains(got, Mask) {
				t.Errorf("got %q", got)
			}
			if again := Text(got); again != got {
				t.Errorf("masking %q again gave %q", got, again)
			}
		})
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"password authentication failed for admin",
		"sudo: a password is required",
		"ssh: unable to authenticate, attempted methods [none password], no supported methods remain",
		"wrong password for admin@leaf1: try again",
		"open the password file: no such file",
		"ssh: handshake failed: knownhosts: key mismatch",
		"service password-encryption",
		"username admin nopassword",
		"set community 65000:1 additive",
		"ip prefix-list SECRET seq 5 permit 198.51.100.0/24",
		"key chain K > key 1",
		"rpki cache 10.0.0.9 3323 preference 1",
		"ssh://admin@leaf1:22 and https://images.example:8443/a@2.bin",
		"https://[2001:db8::1]:8443/a@2.bin",
	} {
		t.Run(text, func(t *testing.T) {
			if got := Text(text); got != text {
				t.Errorf("%q became %q", text, got)
			}
		})
	}
}

func TestOnlyTheSecretsLineIsMasked(t *testing.T) {
	got := Text("hostname a\npassword x y\nneighbor F password z\nGet https://h/a?s=1: refused")
	want := "hostname a\npassword <hidden>\nneighbor F password <hidden>\nGet https://h/a?<hidden>: refused"
	if got != want {
		t.Errorf("got %q", got)
	}
}

func TestAURLsSecretsAreMaskedOnTheirOwn(t *testing.T) {
	const source = "https://u:p%2Fw0rd@images.example/a?expires=60&sig=0123456789abcdef"
	got := URLSecrets("login p/w0rd or p%2Fw0rd; bad signature 0123456789abcdef after 60 s", source)
	if want := "login <hidden> or <hidden>; bad signature <hidden> after 60 s"; got != want {
		t.Errorf("got %q", got)
	}
}
