package spec

// MaxSecret bounds the size of a secret's value, in bytes.
const MaxSecret = 256 << 10
