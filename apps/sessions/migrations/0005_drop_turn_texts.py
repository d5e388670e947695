from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("chat", "0004_fill_messages")]
    operations = [migrations.RemoveField(model_name="turn", name=name) for name in ("recap", "answer", "message")]
