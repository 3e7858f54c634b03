/* Two functions that call back into Python from frames of the same size. */
int first(int (*callback)(void))
{
	return callback() + 1;
}

int second(int (*callback)(void))
{
	return callback() + 2;
}
