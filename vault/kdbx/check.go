package kdbx

// Check returns the errors of Open that can be found without the master password.
func Check(source Source) error {
	data, err := readFile(source.Path)
	if err == nil {
		err = checkHeader(data)
	}
	if err == nil {
		_, err = source.readKeyFile()
	}
	if err != nil {
		return source.failed("use", err)
	}
	return nil
}
