"""Is this violent?"""
