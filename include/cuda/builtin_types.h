// Programs include this by habit. Every cell already has what it declares.
#pragma once
